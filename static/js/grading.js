// The grid of verdicts: a key marks one and moves down the response's column, and recall follows.

import { bind } from "./keys.js";

const KEYS = { c: "covered", m: "missed", x: "contradicted" };
const table = document.querySelector(".verdicts");

function showRecall() {
  const rows = [...table.querySelectorAll("tr[data-counts]")];
  for (const output of table.querySelectorAll("[data-recall]")) {
    const verdicts = rows.map((row) => row.cells[output.parentElement.cellIndex].querySelector(":checked")?.value);
    const covered = verdicts.filter((verdict) => verdict === "covered").length;
    output.value = rows.length && verdicts.every(Boolean) ? Math.round((100 * covered) / rows.length) : "–";
  }
}

/** The cells with a verdict or a mark, column by column. */
function steps() {
  const cells = [...table.querySelectorAll("td:has(> fieldset, > input)")];
  return cells.sort((a, b) => a.cellIndex - b.cellIndex);
}

function advanceFrom(cell) {
  const cells = steps();
  const next = cells[cells.indexOf(cell) + 1];
  (next?.querySelector(":checked") ?? next?.querySelector("input"))?.focus();
}

table.addEventListener("input", showRecall);
table.addEventListener("keydown", (event) => {
  if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  const cell = event.target.closest("td");
  const verdict = event.target.type === "radio" && cell.querySelector(`[value="${KEYS[event.key.toLowerCase()]}"]`);
  if (verdict) verdict.click();
  if (verdict || (event.key === "Enter" && event.target.type === "number")) {
    event.preventDefault();
    advanceFrom(cell);
  }
});
for (const [key, verdict] of Object.entries(KEYS)) bind(key, `On a key point: ${verdict}`);
showRecall();
