// The viewer's keys. They go to the viewer last used, and most of them work one of its controls.

import { bind } from "../keys.js";
import { chooseNextCaliper, insertCaliper } from "./caliper-keys.js";

let lastUsed = null;

export function noteUse(viewer) {
  lastUsed = viewer;
}

function current() {
  const candidates = [lastUsed, ...document.querySelectorAll("ecg-viewer")];
  return candidates.find((viewer) => viewer?.surface && viewer.checkVisibility());
}

/** Works the first of these controls that the viewer has: a list turns to its next choice, and a button is pressed. */
const work = (...names) => (viewer) => {
  const control = names.map((name) => viewer.control(name)).find(Boolean);
  if (!control || control.disabled || control.closest("[hidden]")) return;
  if (control.options) {
    const choices = [...control.options].filter((option) => !option.disabled);
    choices[(choices.indexOf(control.selectedOptions[0]) + 1) % choices.length].selected = true;
    control.dispatchEvent(new Event("change", { bubbles: true }));
    viewer.say(control.selectedOptions[0].text);
  } else {
    control.click();
    if (control.type === "checkbox") viewer.say(`${control.labels[0].textContent.trim()} ${control.checked ? "on" : "off"}`);
  }
};

const KEYS = {
  ECG: [
    ["l", "Next layout", work("layout")],
    ["v", "Paper speed", work("speed")],
    ["g", "Gain", work("gain")],
    ["o", "Next rhythm lead, or turn a picture", work("rhythm", "turn")],
    ["b", "Baseline filter", work("baseline")],
    ["h", "Mains filter", work("mains")],
    ["j", "Next part of a long recording", work("start")],
    ["+", "Zoom in", work("zoom-in")],
    ["-", "Zoom out", work("zoom-out")],
    ["z", "Fit the page", work("fit")],
    ["f", "Full screen", work("full-screen")],
    ["y", "Next attachment", (viewer) => viewer.closest("ecg-attachments")?.showAfter(viewer)],
  ],
  Calipers: [
    ["i", "New caliper", insertCaliper],
    ["e", "Go to the ECG and its next caliper", chooseNextCaliper],
    ["← →", "Move by a sample; with Ctrl or Alt, a small box"],
    ["PgUp PgDn", "Move by a large box"],
    ["↑ ↓", "Change lead"],
    ["Shift", "With any of these, stretch"],
    ["r", "Send to rate", work("rate")],
    ["p", "Send to PR", work("pr")],
    ["q", "Send to QRS", work("qrs")],
    ["t", "Send to QT", work("qt")],
    ["w", "March out", work("march")],
    ["u", "Remove", work("remove")],
  ],
};

for (const [heading, keys] of Object.entries(KEYS)) {
  for (const [key, description, action] of keys) bind(key, description, action && (() => current() && action(current())), heading);
}
