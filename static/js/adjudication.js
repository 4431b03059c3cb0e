// The senior's screen: taking a reader's answer, choosing between paired key points, and stepping through both by key.

import { bind } from "./keys.js";

const form = document.querySelector("form[data-save]");
const steps = [...form.querySelectorAll("[data-step]")];
const offers = [...form.querySelectorAll("[data-inputs]")];
const isTick = (input) => input.matches("[type=radio], [type=checkbox]");
const announce = (input) => input.dispatchEvent(new Event("input", { bubbles: true }));
const inputsOf = (button) => Object.entries(JSON.parse(button.dataset.inputs));

function take(button) {
  for (const [name, values] of inputsOf(button)) {
    const inputs = document.getElementsByName(name);
    for (const input of inputs) {
      if (isTick(input)) input.checked = values.includes(input.value);
      else input.value = values[0];
    }
    announce(inputs[0]);
  }
}

/** A button stays pressed for as long as the form holds what it offers. */
function showTaken() {
  const data = new FormData(form);
  for (const button of offers) {
    const [name, values] = inputsOf(button)[0];
    button.ariaPressed = String(data.getAll(name).sort()) === String(values.toSorted());
  }
}

/** Puts the chosen wordings into the list of key points, in the place of those that were chosen before. */
function keep(pair, choice) {
  const variants = JSON.parse(pair.dataset.points);
  const store = form.elements[pair.dataset.list];
  const listed = JSON.parse(store.value);
  const same = (one, other) => one.text === other.text && one.negative === other.negative;
  const isVariant = (point) => variants.some((variant) => same(variant, point));
  const kept = variants.filter((_, n) => choice === "all" || choice === String(n));
  const place = listed.findIndex(isVariant);
  const others = listed.filter((point) => !isVariant(point));
  const asEdited = kept.map((variant) => listed.find((point) => same(variant, point)) ?? variant);
  store.value = JSON.stringify(others.toSpliced(place < 0 ? others.length : place, 0, ...asEdited));
  announce(store);
}

/** The step that has the focus, or the last one above it. */
function current() {
  const focused = document.activeElement;
  if (!focused.closest(".panel")) return steps.find((step) => step.classList.contains("current"));
  return steps.findLast((step) => step === focused || step.compareDocumentPosition(focused) & Node.DOCUMENT_POSITION_FOLLOWING);
}

function goTo(step) {
  step?.focus({ preventScroll: true });
  step?.scrollIntoView({ block: "center" });
}

function choose(number) {
  const step = current();
  const choice = step?.querySelectorAll("[data-choice]")[number - 1];
  if (!choice) return;
  choice.click();
  goTo(steps[steps.indexOf(step) + 1]);
}

form.addEventListener("focusin", () => {
  const here = current();
  for (const step of steps) step.classList.toggle("current", step === here);
});
form.addEventListener("input", showTaken);
for (const button of offers) button.addEventListener("click", () => take(button));
for (const pair of form.querySelectorAll(".pair")) pair.addEventListener("change", ({ target }) => keep(pair, target.value));

if (offers.length) {
  bind("a", "Next difference; with Shift, the one before", ({ shiftKey }) => {
    goTo(steps.at((steps.indexOf(current()) + (shiftKey ? -1 : 1)) % steps.length));
  });
  const most = Math.min(9, Math.max(...steps.map((step) => step.querySelectorAll("[data-choice]").length)));
  for (let number = 1; number <= most; number++) bind(String(number), `Take choice ${number}, and move on`, () => choose(number));
}

showTaken();
if (!form.querySelector(".errorlist")) steps[0]?.focus({ preventScroll: true });
