// What reading, adjudication and grading share. Each screen, loaded or swapped in, fires "screen-open" on its form.

import { countActiveTime } from "./active-time.js";
import { Autosave } from "./autosave.js";
import "./key-points.js";
import { bind } from "./keys.js";
import "./label-picker.js";
import { fillFromCalipers, nameFormula } from "./measured-fields.js";
import { keepSheets, parse, swapIn } from "./swap.js";
import { isComposing } from "./typing.js";

export let form;
let life;

function open() {
  life?.abort();
  life = new AbortController();
  form = document.querySelector("form[data-save]");
  countActiveTime(form.elements.active_seconds, `${form.dataset.save} seconds`, life.signal);
  new Autosave(form, show, life.signal);
  fillFromCalipers(form);
  // Scrolling the panel with the pointer over a focused number would otherwise change that number.
  form.addEventListener("wheel", ({ target }) => target.type === "number" && target.blur(), { passive: true });
  form.querySelector("[data-list-keys]").addEventListener("click", () => {
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "?", bubbles: true }));
  });
  begin();
  form.dispatchEvent(new Event("screen-open", { bubbles: true }));
}

function begin() {
  nameFormula(form);
  const firstFault = form.querySelector(".errorlist")?.parentElement;
  firstFault?.closest("details")?.setAttribute("open", "");
  const start = firstFault ?? (form.querySelector("[data-step]") ? null : form.querySelector(".panel"));
  const input = start?.querySelector("input:not([type=hidden]), textarea");
  // In a text box "N" would be a letter, and no longer the whole of a normal read.
  if (firstFault || !input?.matches("textarea, [type=search]") || !form.querySelector("[data-fill-normal]")) {
    input?.focus({ preventScroll: true });
  }
  firstFault?.scrollIntoView({ block: "center" });
}

function show({ url, page }) {
  if (!page) return location.assign(url);
  const main = parse(page);
  if (url !== location.pathname || !form.querySelector(".panel")) {
    swapIn(main, url);
    return open();
  }
  // The same case, with its faults marked. The tracing stays as the reader left it.
  form.querySelector(".panel").replaceWith(main.querySelector(".panel"));
  form.elements.revision.value = main.querySelector("[name=revision]").value;
  form.querySelector("[data-saved]").textContent = "Saved, but not submitted";
  begin();
}

document.addEventListener("keydown", (event) => {
  if (isComposing(event) || event.target.closest("[popover]")) return;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) {
    event.preventDefault();
    form.requestSubmit(form.querySelector("[data-submit]"));
  }
});

bind("Ctrl+Enter", "Submit");
bind("Escape", "Leave a text box, so that letters act as keys", ({ target }) => target.blur());
bind("s", "The study’s instructions", () => document.querySelector("[popovertarget=instructions]")?.click());
if (document.querySelector("[data-in-place] .panel, label-picker, key-points")) {
  bind("d", "Find a diagnosis. End it with ? for probable, ?? for possible", () => {
    form.querySelector("label-picker input:not([type=hidden])")?.focus();
  });
  bind("k", "Draft key points from the report and diagnoses", ({ target }) => {
    const editors = [...form.querySelectorAll("key-points")];
    (editors.find((each) => each.contains(target) || each.report === target) ?? editors[0])?.draft()?.focus();
  });
  bind("Alt+↑ ↓", "Move a key point; with Shift, change its weight");
  bind("Alt+C X", "Mark a key point critical, or negative");
}

if (document.querySelector("[data-in-place]")) keepSheets(document.querySelector("main"));
open();
