// Checkboxes of labels. A long list gets a search box, in which the arrows choose a match and Enter ticks it.

const NO_LABEL = " ";

customElements.define("label-picker", class extends HTMLElement {
  #matches = [];

  connectedCallback() {
    this.labels = [...this.querySelectorAll("label")];
    this.addEventListener("change", ({ target }) => target.checked && this.#keepNoneApart(target));
    this.search = this.querySelector("input[type=search]");
    if (!this.search) return;
    for (const stop of this.querySelectorAll(".pills, .pills input")) stop.tabIndex = -1;
    this.search.addEventListener("input", () => this.#filter());
    this.search.addEventListener("keydown", (event) => this.#key(event));
  }

  #keepNoneApart(ticked) {
    for (const { control } of this.labels) {
      if ((control.value === NO_LABEL) !== (ticked.value === NO_LABEL)) control.checked = false;
    }
  }

  #filter() {
    const query = this.search.value.trim().toLowerCase();
    const closeness = (label) => {
      const names = `${label.dataset.names}\n${label.textContent}`.toLowerCase().split("\n");
      if (names.includes(query)) return 3;
      if (names.some((name) => name.startsWith(query))) return 2;
      return query.split(/\s+/).every((word) => names.some((name) => name.includes(word))) ? 1 : 0;
    };
    this.#matches = query ? this.labels.filter(closeness).sort((a, b) => closeness(b) - closeness(a)) : [];
    for (const label of this.labels) label.hidden = query && !label.control.checked && !this.#matches.includes(label);
    this.querySelector(".pills").scrollTop = 0;
    this.#point(this.#matches[0]);
  }

  #point(best) {
    for (const label of this.labels) label.classList.toggle("best", label === best);
    best?.scrollIntoView({ block: "nearest" });
  }

  #key(event) {
    if (event.isComposing || event.ctrlKey || event.metaKey) return;
    const best = this.querySelector(".best");
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      const choices = this.search.value.trim() ? this.#matches : this.labels;
      this.#point(choices.at((choices.indexOf(best) + step) % choices.length));
    } else if (event.key === "Enter" && best) {
      best.control.click();
      this.search.value = "";
      this.#filter();
    } else {
      return;
    }
    event.preventDefault();
  }
});
