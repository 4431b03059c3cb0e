// "Normal ECG": gives each unanswered field its normal answer, and leaves alone whatever the reader has answered.

import { enter, note } from "./typing.js";

export function fillNormal(form) {
  const kept = [];
  for (const field of form.querySelectorAll("[data-normal]")) {
    const { normal } = field.dataset;
    const options = [...field.querySelectorAll("input")];
    const given = options.length ? options.filter((option) => option.checked).map((option) => option.value) : [field.value];
    const answers = given.filter(Boolean);
    const option = options.find(({ value }) => value === normal);
    if (answers.some((answer) => answer !== normal)) kept.push(field.closest(".field").firstElementChild.textContent);
    else if (option) enter(option, true);
    else if (!options.length) enter(field, normal);
  }
  for (const points of form.querySelectorAll("key-points")) {
    if (points.isEmpty && points.report.value === points.report.dataset.normal) points.draft();
  }
  note(kept.length ? `Filled in as normal, except what you had answered: ${kept.join(", ")}.` : "Filled in as normal.");
}
