// Lists of rows in a form, which can be added to, reordered and shortened. See annotations/studies/pages/editor/nested_forms.py.

const changed = (list) => list.dispatchEvent(new Event("input", { bubbles: true }));

export const rowsOf = (list) => list.querySelector("[data-rows]");

export function addRow(list) {
  const prefix = `row${crypto.getRandomValues(new Uint32Array(2)).join("")}`;
  const rows = rowsOf(list);
  rows.insertAdjacentHTML("beforeend", document.getElementById(`blank-${list.dataset.list}`).innerHTML.replaceAll("__row__", prefix));
  const row = rows.lastElementChild;
  row.querySelector("[data-prefix]").name = rows.dataset.rows;
  changed(list);
  return row;
}

function removeRow(list, row) {
  const position = [...rowsOf(list).children].indexOf(row);
  const undo = Object.assign(document.createElement("button"), { type: "button", className: "link", textContent: "Undo removal" });
  undo.dataset.undo = "";
  undo.addEventListener("click", () => {
    rowsOf(list).insertBefore(row, rowsOf(list).children[position] ?? null);
    row.querySelector("summary, input").focus();
    undo.remove();
    changed(list);
  });
  row.remove();
  document.querySelector("[data-undo]")?.remove();
  [...list.querySelectorAll("[data-add]")].at(-1).after(undo);
  undo.focus({ preventScroll: true });
  changed(list);
}

document.addEventListener("click", ({ target }) => {
  const list = target.closest("[data-list]");
  const row = target.closest("[data-row]");
  if (target.matches("[data-add]")) {
    addRow(list).querySelector("input").focus();
  } else if (target.matches("[data-move]")) {
    // The neighbour is what moves, so that the button keeps the focus.
    if (target.dataset.move === "up") row.after(row.previousElementSibling ?? "");
    else row.before(row.nextElementSibling ?? "");
    target.scrollIntoView({ block: "nearest" });
    changed(list);
  } else if (target.matches("[data-remove]")) {
    removeRow(list, row);
  }
});
