// Edits the JSON list in a hidden input as rows. Enter starts the next point.

const BLANK = { text: "", weight: 1, critical: false, negative: false };

customElements.define("key-points", class extends HTMLElement {
  connectedCallback() {
    this.store = this.querySelector("input[type=hidden]");
    this.list = this.querySelector("ol");
    const points = JSON.parse(this.store.value);
    this.list.append(...(points.length ? points : [BLANK]).map((point) => this.#row(point)));
    this.list.addEventListener("input", () => this.#write());
    this.querySelector(":scope > button").addEventListener("click", () => this.#addAfter(this.list.lastElementChild));
  }

  #row(point) {
    const row = this.querySelector("template").content.firstElementChild.cloneNode(true);
    for (const input of row.querySelectorAll("[data-part]")) {
      input[input.type === "checkbox" ? "checked" : "value"] = point[input.dataset.part];
    }
    row.querySelector("textarea").addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      if (event.target.value.trim()) this.#addAfter(row);
    });
    row.querySelector("button").addEventListener("click", () => {
      const neighbour = row.nextElementSibling ?? row.previousElementSibling;
      row.remove();
      (neighbour?.querySelector("button") ?? this.querySelector(":scope > button")).focus();
      this.#write();
    });
    return row;
  }

  #addAfter(previous) {
    const row = this.#row(BLANK);
    this.list.insertBefore(row, previous?.nextSibling ?? null);
    row.querySelector("textarea").focus();
  }

  #write() {
    const entry = (input) => [input.dataset.part, input.type === "checkbox" ? input.checked : input.value];
    const point = (row) => Object.fromEntries([...row.querySelectorAll("[data-part]")].map(entry));
    this.store.value = JSON.stringify([...this.list.children].map(point));
    this.store.dispatchEvent(new Event("input", { bubbles: true }));
  }
});
