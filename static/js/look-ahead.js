// Fetches the signals of the case that is likely to come next, while the person works on this one.

import { prefetchSignal } from "./viewer/signal.js";

// Looking ahead waits until this case has been drawn, and is repeated because someone else may take the next one.
const FIRST_LOOK_MS = 300;
const LOOK_AGAIN_MS = 20000;

let lookedAt, timer;

/** Call it for each screen. The form names the address to ask in `data-ahead`, if it has one. */
export function lookAhead(form) {
  clearTimeout(timer);
  const url = form.dataset.ahead;
  if (!url) return;
  lookedAt = performance.now();
  timer = setTimeout(look, FIRST_LOOK_MS, url);
  form.addEventListener("input", () => performance.now() - lookedAt > LOOK_AGAIN_MS && look(url));
}

async function look(url) {
  lookedAt = performance.now();
  try {
    const response = await fetch(url, { redirect: "error" });
    await Promise.all((await response.json()).signals.map((signal) => prefetchSignal(signal)));
  } catch {
    // The viewer then fetches the signal when it is needed.
  }
}
