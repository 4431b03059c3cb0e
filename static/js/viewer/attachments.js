// A case's several attachments: one at a time under tabs, or all together to compare.

customElements.define("ecg-attachments", class extends HTMLElement {
  #shown = 0;

  connectedCallback() {
    if (this.tabs) return;
    this.tabs = [...this.querySelectorAll("[data-tab]")];
    this.viewers = [...this.querySelectorAll("ecg-viewer")];
    this.arrangement = this.querySelector("[data-arrangement]");
    this.tabs.forEach((tab, n) => tab.addEventListener("click", () => {
      this.arrangement.value = "single";
      this.#show(n);
    }));
    this.arrangement.addEventListener("change", () => this.#show(this.#shown));
    for (const type of ["input", "change"]) this.addEventListener(type, (event) => event.stopPropagation());
  }

  showAfter(viewer) {
    this.#show((this.viewers.indexOf(viewer) + 1) % this.viewers.length);
    this.viewers[this.#shown].sheet.focus();
  }

  #show(shown) {
    this.#shown = shown;
    this.className = this.arrangement.value;
    this.viewers.forEach((viewer, n) => {
      viewer.hidden = this.className === "single" && n !== shown;
      this.tabs[n].ariaPressed = !viewer.hidden;
    });
    for (const viewer of this.viewers) if (viewer.surface) viewer.zoom.resize();
  }
});
