// What reading, adjudication and grading share.

import { Autosave } from "./autosave.js";
import "./key-points.js";
import "./label-picker.js";

const form = document.querySelector("form[data-save]");
new Autosave(form);

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.isComposing && !event.repeat) {
    event.preventDefault();
    form.requestSubmit(form.querySelector("[data-submit]"));
  }
});

// Scrolling the panel with the pointer over a focused number would otherwise change that number.
form.addEventListener("wheel", ({ target }) => target.type === "number" && target.blur(), { passive: true });

// A senior's "Take A" copies that reader's answer into the decision.
for (const button of form.querySelectorAll("[data-take]")) {
  button.addEventListener("click", () => {
    for (const [name, values] of Object.entries(JSON.parse(button.dataset.take))) {
      for (const input of document.getElementsByName(name)) {
        if (input.matches("[type=radio], [type=checkbox]")) input.checked = values.includes(input.value);
        else input.value = values[0];
        input.dispatchEvent(new Event("input", { bubbles: true }));
      }
    }
  });
}

const firstFault = form.querySelector(".errorlist")?.parentElement;
const start = firstFault ?? form.querySelector(".panel:not(:has([data-take])), .verdicts");
start?.querySelector("input:not([type=hidden]), textarea")?.focus({ preventScroll: true });
firstFault?.scrollIntoView({ block: "center" });
