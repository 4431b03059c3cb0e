// Shows as many responses side by side as can be read, and the others in further groups of about the same size.

// Widths are worked out from the window, since measuring the table would first lay out every column.
const REM = parseFloat(getComputedStyle(document.documentElement).fontSize);
const NARROWEST_COLUMN = 17.5 * REM;
const SCROLL_BAR = 16;
const firstColumn = (width) => (width < 70 * REM ? 13 : 19) * REM;
let windowWidth = innerWidth;
addEventListener("resize", () => (windowWidth = innerWidth));

export class Groups {
  #groups = [];
  #shown;
  #column = 1;

  /** `choose` is given the columns of a group whose button is pressed. Columns count from 1, as cells do. */
  constructor(table, bar, choose) {
    Object.assign(this, { table, bar, choose });
    this.heads = table.tHead.rows[0].cells;
    this.arrange();
  }

  arrange() {
    this.heads[0].style.width = `${firstColumn(windowWidth)}px`;
    const room = windowWidth - SCROLL_BAR - firstColumn(windowWidth);
    const columns = Array.from({ length: this.heads.length - 1 }, (_, n) => n + 1);
    const count = Math.ceil(columns.length / Math.max(1, Math.floor(room / NARROWEST_COLUMN)));
    if (count === this.#groups.length) return;
    const edge = (n) => Math.ceil((n * columns.length) / count);
    this.#groups = Array.from({ length: count }, (_, n) => columns.slice(edge(n), edge(n + 1)));
    this.bar.replaceChildren(...(count > 1 ? this.#groups.map((group) => this.#button(group)) : []));
    this.show(this.#column);
  }

  show(column) {
    this.#column = column;
    const group = this.#groups.find((each) => each.includes(column));
    if (group === this.#shown) return;
    this.#shown = group;
    for (const row of this.table.rows) {
      if (row.cells.length === 1) row.cells[0].colSpan = group.length + 1;
      for (const cell of [...row.cells].slice(1)) cell.hidden = !group.includes(cell.cellIndex);
    }
    for (const [n, button] of [...this.bar.children].entries()) button.ariaPressed = this.#groups[n] === group;
  }

  /** Says on each group's button how many of its responses are still to be graded. */
  count(isDone) {
    for (const [n, button] of [...this.bar.children].entries()) {
      const left = this.#groups[n].filter((column) => !isDone(column)).length;
      button.lastChild.textContent = left ? `${left} left` : "done";
      button.lastChild.classList.toggle("success", !left);
    }
  }

  #button(group) {
    const letters = new Set([group[0], group.at(-1)].map((column) => this.heads[column].dataset.letter));
    const button = Object.assign(document.createElement("button"), { type: "button", className: "small" });
    button.append(`${[...letters].join("–")} `, Object.assign(document.createElement("span"), { className: "badge" }));
    button.addEventListener("click", () => this.choose(group));
    return button;
  }
}
