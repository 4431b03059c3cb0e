// Edits the JSON list in a hidden input as rows.

import { draftFacts, folded, holdsTwoFacts } from "./facts.js";
import { enter, isComposing, note } from "./typing.js";

const BLANK = { text: "", weight: 1, critical: false, negative: false };
const part = (row, name) => row.querySelector(`[data-part=${name}]`);

customElements.define("key-points", class extends HTMLElement {
  #shown;
  #drafted = new Set();

  connectedCallback() {
    if (this.store) return;
    this.store = this.querySelector("input[type=hidden]");
    this.list = this.querySelector("ol");
    this.#read();
    this.store.addEventListener("input", () => this.store.value !== this.#shown && this.#read());
    this.closest("form")?.addEventListener("input", () => this.isConnected && this.#hint());
    this.list.addEventListener("input", () => this.#write());
    this.list.addEventListener("keydown", (event) => this.#key(event));
    this.addEventListener("click", ({ target }) => this.#press(target.closest("button")));
  }

  /** The text that these points are about. */
  get report() {
    return document.getElementsByName(this.store.name.replace(/\.points$/, ""))[0];
  }

  get isEmpty() {
    return this.#points().every(({ text }) => !text.trim());
  }

  /** Add the facts of the report and of the ticked labels. Points that the reader has written or reworded stay. */
  draft() {
    const facts = this.#facts();
    const kept = this.#points().filter(({ text }) => text.trim() && !this.#isStale(text, facts));
    const known = new Set(kept.map(({ text }) => folded(text)));
    const added = facts.filter((text) => !known.has(folded(text)) && known.add(folded(text)));
    for (const text of added) this.#drafted.add(text);
    enter(this.store, JSON.stringify([...kept, ...added.map((text) => ({ ...BLANK, text }))]));
    note(added.length ? `Key points drafted: ${added.length}. Check them.` : "Nothing new to draft from the text.");
    return this.list.children[kept.length]?.querySelector("textarea");
  }

  #facts() {
    const pickers = [...(this.closest("form") ?? this).querySelectorAll("label-picker")];
    return draftFacts(this.report?.value ?? "", pickers.flatMap((picker) => picker.ticked));
  }

  /** Drafted from words that the reader has since taken back, as after "Normal ECG" and second thoughts. */
  #isStale(text, facts) {
    return this.#drafted.has(text) && !facts.includes(text);
  }

  #read() {
    this.#shown = this.store.value;
    const points = JSON.parse(this.store.value || "[]");
    this.list.replaceChildren(...(points.length ? points : [BLANK]).map((point) => this.#row(point)));
    this.#hint();
  }

  #points() {
    const entry = (input) => [input.dataset.part, input.type === "checkbox" ? input.checked : input.value];
    return [...this.list.children].map((row) => Object.fromEntries([...row.querySelectorAll("[data-part]")].map(entry)));
  }

  #write() {
    this.#shown = JSON.stringify(this.#points());
    enter(this.store, this.#shown);
  }

  #hint() {
    const facts = this.#drafted.size ? this.#facts() : [];
    for (const row of this.list.children) {
      const text = part(row, "text").value;
      let hint = holdsTwoFacts(text) ? "Two facts? Enter at the cursor splits them." : "";
      if (this.#isStale(text, facts)) hint = "No longer in your answer. Drafting again removes it.";
      if (row.lastElementChild.textContent !== hint) row.lastElementChild.textContent = hint;
    }
  }

  #row(point) {
    const row = this.querySelector("template").content.firstElementChild.cloneNode(true);
    for (const input of row.querySelectorAll("[data-part]")) {
      input[input.type === "checkbox" ? "checked" : "value"] = { ...BLANK, ...point }[input.dataset.part];
    }
    return row;
  }

  #press(button) {
    const row = button?.closest("li");
    if (button?.matches("[data-add]")) this.#addAfter(this.list.lastElementChild);
    else if (button?.matches("[data-draft]")) this.draft()?.focus();
    else if (button?.matches("[data-raise]")) this.#move(row, 1);
    else if (button?.matches("[data-remove]")) this.#remove(row);
  }

  #key(event) {
    if (isComposing(event) || event.ctrlKey || event.metaKey) return;
    const row = event.target.closest("li");
    const text = part(row, "text");
    const up = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    const mark = { KeyC: "critical", KeyX: "negative" }[event.code];
    if (event.altKey && mark) part(row, mark).click();
    else if (event.altKey && up && event.shiftKey) enter(part(row, "weight"), Math.max(1, Number(part(row, "weight").value) + up));
    else if (event.altKey && up) this.#move(row, up);
    else if (event.target === text && event.key === "Enter") this.#split(row);
    else if (event.target === text && event.key === "Backspace" && !text.value && !event.repeat) this.#remove(row);
    else return;
    event.preventDefault();
  }

  /** What follows the cursor becomes the next point. */
  #split(row) {
    const text = part(row, "text");
    if (!text.value.trim()) return;
    const cut = text.selectionEnd || text.value.length;
    const rest = text.value.slice(cut).trim();
    text.value = text.value.slice(0, cut).trim();
    this.#addAfter(row, rest);
    this.#write();
  }

  #addAfter(previous, text = "") {
    const row = this.#row({ text });
    this.list.insertBefore(row, previous?.nextSibling ?? null);
    part(row, "text").focus();
  }

  /** It is the neighbour that moves, so that the focus stays where it is. */
  #move(row, up) {
    if (up > 0 && row.previousElementSibling) row.after(row.previousElementSibling);
    if (up < 0 && row.nextElementSibling) row.before(row.nextElementSibling);
    this.#write();
  }

  #remove(row) {
    const neighbour = row.previousElementSibling ?? row.nextElementSibling;
    row.remove();
    (neighbour ? part(neighbour, "text") : this.querySelector("[data-add]")).focus();
    this.#write();
  }
});
