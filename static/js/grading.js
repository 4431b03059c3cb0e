// The screen of a grader, and of a senior who settles grades. Each one that opens gets a grid of its own.

import { form } from "./screen.js";
import { Grid } from "./grading/grid.js";
import { bind } from "./keys.js";
import { lookAhead } from "./look-ahead.js";

let grid, life;

/** "Fold the case" and "Whole responses" stay as they are from one item to the next. */
function remember(button) {
  const name = button.dataset.toggle;
  const apply = (on) => {
    button.ariaPressed = on;
    form.querySelector(".grading").classList.toggle(name, on);
    localStorage.setItem(`grading ${name}`, on);
  };
  apply(localStorage.getItem(`grading ${name}`) === "true");
  button.addEventListener("click", () => {
    apply(button.ariaPressed !== "true");
    form.querySelector(".grading").scrollTo(0, 0);
  });
}

async function loadInputs(dialog) {
  const content = dialog.querySelector("[data-content]");
  if (content.childElementCount) return;
  content.textContent = "Loading…";
  try {
    const response = await fetch(dialog.dataset.source, { redirect: "error" });
    if (!response.ok) throw new Error(response.statusText);
    content.innerHTML = await response.text();
  } catch {
    content.textContent = "This could not be loaded. Close it and try again.";
  }
}

function open() {
  life?.abort();
  life = new AbortController();
  form.querySelectorAll("[data-toggle]").forEach(remember);
  const [shown, challenge] = [form.querySelector("#shown"), form.querySelector("#challenge")];
  const reason = challenge.querySelector("textarea");
  reason.autofocus = true;
  shown.addEventListener("toggle", ({ newState }) => newState === "open" && loadInputs(shown));
  challenge.querySelector("[formaction]").addEventListener("click", (event) => {
    reason.setCustomValidity(reason.value.trim() ? "" : "Say what is wrong with the reference.");
    if (!reason.reportValidity()) event.preventDefault();
  });
  reason.addEventListener("input", () => reason.setCustomValidity(""));
  grid = new Grid(form, life.signal);
  lookAhead(form);
}

const press = (selector) => (event) => event.repeat || form.querySelector(selector).click();
// Behind a dialog nothing can be seen to change, so nothing does.
const inGrid = (action) => (event) => document.querySelector(":popover-open") || action(event);
const verdict = (value) => inGrid((event) => event.repeat || grid.decide(value));

bind("c", "Covered, or a forbidden claim is made", verdict("covered"));
bind("m", "Missed, or a forbidden claim is not made", verdict("missed"));
bind("x", "Contradicted", verdict("contradicted"));
bind("Enter", "Go on to the next thing asked");
bind("↑ / ↓", "The row above, or below");
bind("[", "The previous response", inGrid(() => grid.moveAcross(-1)));
bind("]", "The next response", inGrid(() => grid.moveAcross(1)));
bind("PgUp / PgDn", "Scroll the response");
bind(".", "Select the next sentence, to quote with C or X", inGrid(() => grid.selectSentence(1)));
bind(",", "Select the previous sentence", inGrid(() => grid.selectSentence(-1)));
bind("Delete", "Remove a key point’s quotation");
bind("!", "Harm: the next severity", inGrid(() => grid.raiseHarm()));
bind("n", "Write a comment", inGrid(() => grid.comment()));
bind("Escape", "Back to the grid, from a comment or the ECG", () => grid.resume());
bind("a", "Fold the case away, or bring it back", press("[data-toggle=folded]"));
bind("d", "What the models saw", press("[popovertarget=shown]"));
bind("k", "Challenge the reference", press("[popovertarget=challenge]"));
bind(">", "Skip this item", inGrid(press("[data-skip]")));

document.addEventListener("screen-open", open);
open();
