// Drag across the paper to measure time, rate and amplitude. A click takes the calipers away.

import { element } from "./paper.js";

const SHORTEST_BEAT_MS = 200;

export function addCalipers(svg, { speed, gain }, report) {
  const calipers = element("g", { class: "caliper" });
  svg.append(calipers);
  const onPaper = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  let from = null;

  svg.addEventListener("pointerdown", (event) => {
    // A finger scrolls the paper.
    if (event.button !== 0 || event.pointerType === "touch") return;
    from = onPaper(event);
    svg.setPointerCapture(event.pointerId);
    calipers.replaceChildren();
    report(null);
  });
  svg.addEventListener("lostpointercapture", () => (from = null));
  svg.addEventListener("pointermove", (event) => {
    if (!from) return;
    const to = onPaper(event);
    const ms = Math.round((Math.abs(to.x - from.x) / speed) * 1000);
    const rate = ms >= SHORTEST_BEAT_MS ? ` · ${Math.round(60000 / ms)} bpm` : "";
    const reading = `${ms} ms${rate} · ${(Math.abs(to.y - from.y) / gain).toFixed(2)} mV`;
    const [high, low] = [Math.min(from.y, to.y) - 4, Math.max(from.y, to.y) + 4];
    const d = `M${from.x} ${high}V${low}M${to.x} ${high}V${low}M${from.x} ${from.y}H${to.x}m-1 ${to.y - from.y}h2`;
    const x = Math.min(from.x, to.x, svg.viewBox.baseVal.width - 50);
    calipers.replaceChildren(element("path", { d }), element("text", { x, y: high - 1.5 }, reading));
    report(reading);
  });
}
