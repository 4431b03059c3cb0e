// A field has either a value or "no answer": giving one takes back the other.

import { form } from "./screen.js";
import { bind } from "./keys.js";

const sections = [...form.querySelectorAll("[data-unread]")];
const absentIn = (section) => section.querySelector("[name$='.absent']");
const isGiven = (input) => (input.type === "number" ? input.value !== "" : input.checked);
const givenIn = (section) => [...section.querySelectorAll("[name$='.value']")].filter(isGiven);

function clear(input) {
  if (input.type === "checkbox") input.click();
  else if (input.type === "radio") input.checked = false;
  else input.value = "";
}

for (const section of sections) {
  const absent = absentIn(section);
  section.addEventListener("input", ({ target }) => {
    if (target === absent && absent.checked) givenIn(section).forEach(clear);
    else if (target.name.endsWith(".value") && isGiven(target)) absent.checked = false;
  });
}

function nothingInTheRest() {
  for (const section of sections) {
    if (!givenIn(section).length && !absentIn(section).checked) absentIn(section).click();
  }
}

form.querySelector("[data-nothing]").addEventListener("click", nothingInTheRest);
bind("n", "There is no answer for the fields that are still empty", nothingInTheRest);
