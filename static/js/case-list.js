// Choosing cases in the list, and showing only the field that the chosen action needs.
import { tickTogether } from "./ticks.js";

const form = document.querySelector("#cases");
if (form) {
  const { action, matching } = form.elements;
  const wholePage = form.querySelector("#whole-page");
  const boxes = [...form.querySelectorAll("[name=case]")];

  tickTogether(wholePage, boxes, (ticked) => {
    if (ticked.length < boxes.length) matching.checked = false;
    const count = matching.checked ? Number(matching.value) : ticked.length;
    form.querySelector("#chosen").value = `${count.toLocaleString("en")} chosen`;
    form.querySelector("#bulk").disabled = count === 0;
  });
  matching.addEventListener("change", () => {
    wholePage.checked = matching.checked;
    wholePage.dispatchEvent(new Event("change"));
  });

  const showField = () => {
    for (const field of form.querySelectorAll("[data-for]")) {
      field.required = field.dataset.for.split(" ").includes(action.value);
      field.hidden = !field.required;
    }
  };
  action.addEventListener("change", showField);
  showField();
}
