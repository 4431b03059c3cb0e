// What only the reader's screen has: "Normal ECG", calipers kept with the read, and the next signal fetched early.

import { form } from "./desk.js";
import { bind } from "./keys.js";
import { fillNormal } from "./normal.js";
import { enter } from "./typing.js";
import { prefetchSignal } from "./viewer/signal.js";

// Looking ahead waits until this case has been drawn, and is repeated because another reader may take the next one.
const FIRST_LOOK_MS = 300;
const LOOK_AGAIN_MS = 20000;

let lookedAt, look;

async function lookAhead() {
  lookedAt = performance.now();
  try {
    const response = await fetch(form.dataset.ahead, { redirect: "error" });
    await Promise.all((await response.json()).signals.map((url) => prefetchSignal(url)));
  } catch {
    // The viewer then fetches the signal when it is needed.
  }
}

async function keepCalipers(form) {
  const viewers = [...form.querySelectorAll("ecg-viewer")];
  const store = form.elements.measurements;
  await customElements.whenDefined("ecg-viewer");
  const saved = JSON.parse(store.value || "[]");
  for (const viewer of saved.length ? viewers : []) viewer.measurements = saved;
  form.addEventListener("ecg-change", () => enter(store, JSON.stringify(viewers.flatMap((each) => each.measurements))));
}

function open() {
  keepCalipers(form);
  form.querySelector("[data-fill-normal]")?.addEventListener("click", () => fillNormal(form));
  const flag = form.querySelector("#flag");
  flag.addEventListener("toggle", ({ newState }) => newState === "open" && flag.querySelector("textarea").focus());
  clearTimeout(look);
  lookedAt = performance.now();
  look = setTimeout(lookAhead, FIRST_LOOK_MS);
  form.addEventListener("input", () => performance.now() - lookedAt > LOOK_AGAIN_MS && lookAhead());
}

const press = (selector) => (event) => event.repeat || form.querySelector(selector)?.click();
bind("n", "Normal ECG: fill in whatever is unanswered", press("[data-fill-normal]"));
bind("!", "Flag this case", press("[popovertarget=flag]"));
bind(">", "Skip this case", press("[data-skip]"));

document.addEventListener("desk-open", open);
open();
