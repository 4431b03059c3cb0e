// The size of the paper on the screen. One scale serves both directions, so boxes are always square.
// Panning is the sheet's own scrolling.

import { clamp } from "./svg.js";

const [LEAST, MOST] = [0.5, 12];
const STEP = Math.SQRT2;
const WHEEL_PIXELS_TO_DOUBLE = 150;
const MOST_SHRINKING = 0.6;

export class Zoom {
  #factor = 1;

  constructor(viewer) {
    Object.assign(this, { viewer, sheet: viewer.sheet, svg: viewer.svg });
    viewer.control("zoom-in").addEventListener("click", () => this.by(STEP));
    viewer.control("zoom-out").addEventListener("click", () => this.by(1 / STEP));
    viewer.control("fit").addEventListener("click", () => this.by(1 / this.#factor));
    this.#followWheel();
    this.#followPinch();
    this.#followDrag();
  }

  /** `box` is the paper in its own units, and `fit` the part of it that should be in view before any zooming. */
  show(box, fit) {
    Object.assign(this, { box, fit });
    this.svg.setAttribute("viewBox", `${box.x} ${box.y} ${box.width} ${box.height}`);
    this.resize();
  }

  resize() {
    const { sheet, svg, box, fit } = this;
    const byWidth = (sheet.offsetWidth || fit.width) / fit.width;
    const byHeight = (parseFloat(getComputedStyle(sheet).maxHeight) || Infinity) / fit.height;
    // A page that could only fit by becoming tiny scrolls instead.
    this.scale = clamp(byHeight, byWidth * MOST_SHRINKING, byWidth) * this.#factor;
    svg.style.width = `${box.width * this.scale}px`;
    svg.style.height = `${box.height * this.scale}px`;
    svg.style.setProperty("--scale", this.scale);
    this.viewer.calipers.draw();
  }

  get middle() {
    const { left, top } = this.sheet.getBoundingClientRect();
    return [left + this.sheet.clientWidth / 2, top + this.sheet.clientHeight / 2];
  }

  onPaper(x, y) {
    return new DOMPoint(x, y).matrixTransform(this.svg.getScreenCTM().inverse());
  }

  /** What lies at `from` on the screen ends up at `to`. By default that is the chosen caliper, or the middle. */
  by(growth, from = this.#chosen ?? this.middle, to = from) {
    const point = this.onPaper(...from);
    this.#factor = clamp(this.#factor * growth, LEAST, MOST);
    this.resize();
    const now = point.matrixTransform(this.svg.getScreenCTM());
    this.sheet.scrollBy(now.x - to[0], now.y - to[1]);
  }

  get #chosen() {
    const legs = this.svg.querySelector(".chosen > path:not(.march)")?.getBoundingClientRect();
    return legs && [legs.x + legs.width / 2, legs.y + legs.height / 2];
  }

  /** A pinch on a trackpad arrives as Ctrl and the wheel. */
  #followWheel() {
    const zoom = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.by(clamp(2 ** (-event.deltaY / WHEEL_PIXELS_TO_DOUBLE), 1 / STEP, STEP), [event.clientX, event.clientY]);
    };
    this.sheet.addEventListener("wheel", zoom, { passive: false });
  }

  #followPinch() {
    let last = null;
    const pinch = (event) => {
      const [a, b] = event.touches;
      const now = b && {
        gap: Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY),
        middle: [(a.clientX + b.clientX) / 2, (a.clientY + b.clientY) / 2],
      };
      if (now && event.cancelable) event.preventDefault();
      if (now && last?.gap && event.type === "touchmove") this.by(now.gap / last.gap, last.middle, now.middle);
      last = now;
    };
    for (const type of ["touchstart", "touchmove"]) this.sheet.addEventListener(type, pinch, { passive: false });
  }

  /** A finger scrolls by itself. A mouse drags the paper whenever it is not measuring. */
  #followDrag() {
    const { sheet } = this;
    let grip = null;
    sheet.addEventListener("pointerdown", (event) => {
      if (event.pointerType === "touch" || event.button > 1 || this.viewer.measuresWith(event)) return;
      if (!event.target.closest("svg")) return;
      grip = { x: event.clientX + sheet.scrollLeft, y: event.clientY + sheet.scrollTop };
      sheet.setPointerCapture(event.pointerId);
    });
    sheet.addEventListener("pointermove", (event) => grip && sheet.scrollTo(grip.x - event.clientX, grip.y - event.clientY));
    sheet.addEventListener("lostpointercapture", () => (grip = null));
  }
}
