// The grid of what is asked by response. One cell is current, and keys act on it or on its column.

import { isComposing, note } from "../typing.js";
import { Groups } from "./groups.js";
import { highlight, selectedIn, selectSentence, setQuote, showQuote } from "./quotes.js";
import { showRecall } from "./recall.js";

const INPUT = "input:not([type=hidden], :disabled), textarea";
const inputOf = (cell) => cell.querySelector("[type=radio]:checked") ?? cell.querySelector(INPUT);
const isFilled = (cell) => Boolean(cell.querySelector(":checked, [type=number]")?.value);

/** Scroll bars may be hidden, and a grader must not take part of a response for the whole. */
function sayIfMore(texts) {
  const signs = texts.map((text) => {
    if (text.scrollHeight - text.scrollTop - text.clientHeight > 4) return "More below ↓";
    return text.scrollWidth - text.scrollLeft - text.clientWidth > 4 ? "More to the right →" : "";
  });
  for (const [n, text] of texts.entries()) text.parentElement.dataset.more = signs[n];
}

export class Grid {
  #current;
  #lastStep;
  // Pressing a pill may end the selection before the click, so the words are taken at the press.
  #wordsAtPress = "";

  constructor(form, signal) {
    this.table = form.querySelector(".verdicts");
    this.cells = [...this.table.tBodies[0].querySelectorAll("td")].filter(inputOf);
    // Each response from top to bottom, and then the preference across them all.
    const order = (cell) => (cell.dataset.asks === "place") * this.cells.length + cell.cellIndex;
    this.steps = this.cells.filter((cell) => cell.dataset.asks).sort((a, b) => order(a) - order(b));
    this.groups = new Groups(this.table, form.querySelector("[data-groups]"), (columns) => this.#enter(columns));
    this.#listen(signal);
    this.#refresh();

    const fault = [...this.steps, ...this.cells].find((cell) => cell.querySelector(".errorlist"));
    // The page opens on the case, however far down its first question lies.
    this.#go(fault ?? this.steps.find((cell) => !isFilled(cell)) ?? this.steps[0], { scroll: Boolean(fault) });
  }

  decide(value) {
    const cell = this.#current;
    const option = cell.dataset.asks === "verdict" && cell.querySelector(`[type=radio][value=${value}]`);
    if (!option) return note(cell.dataset.asks === "verdict" ? "This point is either claimed (C) or not (M)." : "");
    option.click();
    this.#advance();
  }

  moveAcross(step) {
    const cell = this.#current.parentElement.cells[this.#current.cellIndex + step];
    if (this.cells.includes(cell)) this.#go(cell);
  }

  selectSentence(step) {
    selectSentence(this.#responseOf(this.#current), step);
  }

  raiseHarm() {
    const options = [...this.#column().find((cell) => "harm" in cell.dataset).querySelectorAll("input")];
    const next = options[(options.findIndex((option) => option.checked) + 1) % options.length];
    next.click();
    note(`Harm in response ${this.groups.heads[this.#current.cellIndex].dataset.letter}: ${next.value}`);
  }

  comment() {
    this.#go(this.#column().at(-1));
  }

  resume() {
    this.#go(this.#lastStep);
  }

  #listen(signal) {
    const cellOf = ({ target }) => this.cells.find((cell) => cell.contains(target));
    const on = (type, action) => this.table.addEventListener(type, (event) => action(event, cellOf(event)));
    on("keydown", (event) => this.#key(event));
    on("focusin", ({ target }, cell) => (cell ? this.#mark(cell) : this.#read(target)));
    on("pointerdown", (_, cell) => (this.#wordsAtPress = cell ? selectedIn(this.#responseOf(cell)) : ""));
    document.addEventListener("keydown", () => (this.#wordsAtPress = ""), { signal, capture: true });
    on("input", (_, cell) => {
      cell.querySelector(".errorlist")?.remove();
      cell.querySelector("[aria-invalid]")?.removeAttribute("aria-invalid");
      this.#refresh();
    });
    on("click", ({ target }, cell) => {
      if (cell?.dataset.asks !== "verdict") return;
      if (target.type === "radio") this.#quote(cell, target.value);
      if (!target.matches(".quotation button")) return;
      setQuote(cell, "");
      this.#go(cell);
    });

    const texts = [...this.table.querySelectorAll(".reading")];
    const resizing = new ResizeObserver(() => sayIfMore(texts));
    for (const text of texts) {
      text.addEventListener("scroll", () => sayIfMore([text]), { passive: true });
      resizing.observe(text);
    }
    signal.addEventListener("abort", () => resizing.disconnect());
    addEventListener("resize", () => {
      this.groups.arrange();
      this.#refresh();
    }, { signal });
  }

  #key(event) {
    const { key, target } = event;
    if (isComposing(event) || event.ctrlKey || event.metaKey || event.altKey || !target.matches("input")) return;
    const column = this.#column();
    const response = this.#responseOf(this.#current);
    const action = {
      Enter: () => this.#advance(),
      ArrowUp: () => this.#go(column[column.indexOf(this.#current) - 1]),
      ArrowDown: () => this.#go(column[column.indexOf(this.#current) + 1]),
      PageUp: () => response.scrollBy(0, -0.8 * response.clientHeight),
      PageDown: () => response.scrollBy(0, 0.8 * response.clientHeight),
      Delete: target.type === "radio" && (() => setQuote(this.#current, "")),
    }[key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  #quote(cell, verdict) {
    const words = selectedIn(this.#responseOf(cell)) || this.#wordsAtPress;
    this.#wordsAtPress = "";
    if (words || verdict === "missed") setQuote(cell, verdict === "missed" ? "" : words);
    if (words) getSelection().removeAllRanges();
  }

  #advance() {
    const from = this.#current;
    if (from.querySelector("[type=number]")?.validity.valid === false) return inputOf(from).reportValidity();
    // From a row that is not asked, such as the comment, the way leads on to the next response.
    const place = this.steps.includes(from) ? this.steps.indexOf(from) : this.steps.findLastIndex((cell) => cell.dataset.asks !== "place" && cell.cellIndex <= from.cellIndex);
    const required = (cell) => cell.dataset.asks !== "place" && !isFilled(cell);
    const next = this.steps.slice(place + 1).find((cell) => !("given" in cell.dataset) || required(cell)) ?? this.steps.find(required);
    note(next ? "" : "All is graded.");
    this.#go(next);
  }

  #enter(columns) {
    const own = this.steps.filter((cell) => columns.includes(cell.cellIndex));
    this.#go(own.find((cell) => !isFilled(cell)) ?? own[0], { scroll: false });
  }

  /** Someone who selects words in another response is about to give a verdict on that one. */
  #read(response) {
    const column = response.closest(".verdicts > thead > tr > *").cellIndex;
    if (!column || column === this.#current.cellIndex) return;
    const own = this.steps.filter((cell) => cell.cellIndex === column);
    this.#mark(own.find((cell) => !isFilled(cell)) ?? own[0]);
  }

  #go(cell, { scroll = true } = {}) {
    if (!cell) return;
    this.groups.show(cell.cellIndex);
    const input = inputOf(cell);
    input.focus({ preventScroll: true });
    if (input.type === "number") input.select();
    this.#mark(cell);
    if (scroll) this.#uncover(cell);
  }

  /** Scrolls the cell, with any anchors under it, clear of the responses that stay at the top. */
  #uncover(cell) {
    const frame = this.table.parentElement;
    const below = cell.parentElement.nextElementSibling ?? cell;
    frame.scrollBy(0, Math.max(0, below.getBoundingClientRect().bottom - frame.getBoundingClientRect().bottom));
    const top = Math.max(frame.getBoundingClientRect().top, this.table.tHead.getBoundingClientRect().bottom);
    frame.scrollBy(0, Math.min(0, cell.getBoundingClientRect().top - top));
  }

  #mark(cell) {
    this.#current = cell;
    this.#lastStep = this.steps.includes(cell) ? cell : (this.#lastStep ?? this.steps[0]);
    for (const marked of this.table.querySelectorAll(".current")) marked.classList.remove("current");
    for (const each of [cell, cell.parentElement.cells[0], this.groups.heads[cell.cellIndex]]) each.classList.add("current");
    highlight(cell, this.#responseOf(cell));
    if (cell.querySelector(":focus-visible") && cell.getBoundingClientRect().top < this.table.tHead.getBoundingClientRect().bottom) this.#uncover(cell);
  }

  #refresh() {
    showRecall(this.table);
    this.steps.filter((cell) => cell.dataset.asks === "verdict").forEach(showQuote);
    if (this.#current && getSelection().isCollapsed) highlight(this.#current, this.#responseOf(this.#current));
    this.groups.count((column) => this.steps.every((cell) => cell.cellIndex !== column || cell.dataset.asks === "place" || isFilled(cell)));
  }

  #column() {
    return this.cells.filter((cell) => cell.cellIndex === this.#current.cellIndex);
  }

  #responseOf(cell) {
    return this.table.tHead.rows[1].cells[cell.cellIndex].querySelector(".response");
  }
}
