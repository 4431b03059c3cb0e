// One attachment with its tools: a signal drawn on paper, or a picture. The markup is templates/cases/viewer.html.

import { addCalipers } from "./calipers.js";
import { drawPaper } from "./paper.js";
import { fetchSignal } from "./signal.js";

const ZOOMS = [0.5, 0.75, 1, 1.5, 2, 3, 4, 6];
const STANDARD_SPEED = 25;

customElements.define("ecg-viewer", class extends HTMLElement {
  #zoom = 1;

  connectedCallback() {
    this.sheet = this.querySelector(".sheet");
    this.querySelector("[data-zoom=in]").addEventListener("click", () => this.#zoomBy(1));
    this.querySelector("[data-zoom=out]").addEventListener("click", () => this.#zoomBy(-1));
    this.querySelector("[data-full-screen]").addEventListener("click", () => {
      if (document.fullscreenElement) document.exitFullscreen();
      else this.requestFullscreen();
    });
    if (this.dataset.signal) this.#load();
  }

  #setting(name) {
    return this.querySelector(`[data-setting=${name}]`);
  }

  async #load() {
    this.paper = JSON.parse(this.dataset.paper);
    try {
      this.signal = await fetchSignal(this.dataset.signal);
    } catch (error) {
      const textContent = `The ECG could not be loaded. Reload the page. (${error.message})`;
      this.sheet.append(Object.assign(document.createElement("p"), { className: "notice error", textContent }));
      return;
    }
    this.#offerPages();
    this.#offerOtherLeads();
    // The layout is a habit and is remembered. Speed and gain start at the standard for every case.
    const layout = this.#setting("layout");
    if (localStorage.ecgLayout in this.paper.layouts) layout.value = localStorage.ecgLayout;
    layout.addEventListener("change", () => layout.value !== "other" && (localStorage.ecgLayout = layout.value));
    this.addEventListener("change", () => this.#draw());
    this.hint = this.querySelector("output").value;
    this.#draw();
  }

  #offerPages() {
    const [pages, total] = [this.#setting("start"), this.signal.length / this.signal.rate];
    for (let start = 0; start < total; start += this.paper.seconds) {
      const end = Math.min(start + this.paper.seconds, total);
      pages.add(new Option(`${start} to ${+end.toFixed(1)} s of ${+total.toFixed(1)}`, start));
    }
    pages.hidden = pages.length < 2;
  }

  /** Leads such as V4R and V7 have no place in the standard layouts. */
  #offerOtherLeads() {
    const placed = Object.values(this.paper.layouts).flatMap((layout) => layout.rows.flat());
    const others = [...this.signal.leads.keys()].filter((name) => !placed.includes(name));
    if (!others.length) return;
    this.paper.layouts.other = { rows: others.map((name) => [name]), row_height_mm: 25 };
    this.#setting("layout").add(new Option(others.join(", "), "other"));
  }

  #draw() {
    const view = {
      layout: this.paper.layouts[this.#setting("layout").value],
      speed: Number(this.#setting("speed").value),
      gain: Number(this.#setting("gain").value),
      start: Number(this.#setting("start").value),
      seconds: this.paper.seconds,
    };
    const svg = drawPaper(this.signal, view);
    const report = (reading) => (this.querySelector("output").value = reading ?? this.hint);
    addCalipers(svg, view, report);
    report(null);
    this.style.setProperty("--stretch", view.speed / STANDARD_SPEED);
    this.sheet.replaceChildren(svg);
  }

  #zoomBy(step) {
    const { sheet } = this;
    const zoom = ZOOMS[ZOOMS.indexOf(this.#zoom) + step] ?? this.#zoom;
    const growth = zoom / this.#zoom;
    const [x, y] = [sheet.scrollLeft + sheet.clientWidth / 2, sheet.scrollTop + sheet.clientHeight / 2];
    this.#zoom = zoom;
    this.style.setProperty("--zoom", zoom);
    sheet.scrollTo(x * growth - sheet.clientWidth / 2, y * growth - sheet.clientHeight / 2);
  }
});
