// The editor of a task. The server judges and previews it; this only makes the typing quick.

import "./key-points.js";
import "./label-picker.js";
import { addRow, rowsOf } from "./rows.js";
import "./unsaved.js";

const editor = document.getElementById("editor");
const optionsBeside = (input) => input.closest("[data-list]");
const folded = (text) => text.trim().toLowerCase();
const namesIn = (row) => [...row.querySelectorAll("input[type=text]")].flatMap(({ value }) => value.split(/[;；]/)).map(folded);

function find(search) {
  const query = folded(search.value);
  for (const row of rowsOf(optionsBeside(search)).children) row.hidden = !namesIn(row).some((name) => name.includes(query));
}

/** Each line is a value, then optionally a label and synonyms after tabs, as a spreadsheet copies them. */
function addOptions(search, text) {
  const list = optionsBeside(search);
  let last;
  for (const line of text.split(/\r?\n/).filter(folded)) {
    const cells = line.split("\t");
    last = [...rowsOf(list).children].find((row) => namesIn(row).includes(folded(cells[0])));
    if (last) continue;
    last = addRow(list);
    last.querySelectorAll("input[type=text]").forEach((input, n) => { input.value = cells[n]?.trim() ?? ""; });
  }
  search.value = "";
  find(search);
  if (last) last.closest(".options").scrollTop = last.offsetTop - last.offsetHeight * 2;
}

function listOptionsIn(select) {
  const chosen = select.value;
  const values = [...optionsBeside(select).querySelectorAll("[data-value]")].map(({ value }) => value.trim()).filter(Boolean);
  select.replaceChildren(select.options[0], ...values.map((value) => new Option(value)));
  select.value = values.includes(chosen) ? chosen : "";
}

function reveal(input) {
  input.closest("details")?.setAttribute("open", "");
  input.closest("[hidden]")?.removeAttribute("hidden");
  input.focus();
}

editor.addEventListener("input", ({ target }) => {
  const summary = target.closest("details")?.querySelector("summary");
  const normal = optionsBeside(target)?.querySelector(":scope > .field > [data-normal]");
  if (target.matches("[data-find]")) find(target);
  else if (target.matches("[data-title]")) summary.firstElementChild.textContent = target.value || "New field";
  else if (target.matches(".kind")) summary.lastElementChild.textContent = target.selectedOptions[0].text;
  // A row that was just added has yet to be filled.
  else if (normal && target !== normal) queueMicrotask(() => listOptionsIn(normal));
});

editor.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || !event.target.matches("input")) return;
  event.preventDefault(); // Saving is too big a step to take by a stray Enter.
  if (event.target.matches("[data-find]")) addOptions(event.target, event.target.value);
});

editor.addEventListener("paste", (event) => {
  const text = event.clipboardData.getData("text");
  if (!event.target.matches("[data-find]") || !/[\n\t]/.test(text.trim())) return;
  event.preventDefault();
  addOptions(event.target, text);
});

document.getElementById("verdict").addEventListener("click", (event) => {
  if (!event.target.hash) return;
  event.preventDefault();
  reveal(document.getElementById(event.target.hash.slice(1)));
});

const firstFault = editor.querySelector("[aria-invalid=true]");
if (firstFault) reveal(firstFault);
