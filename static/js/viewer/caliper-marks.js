// Draws calipers in pixels of the screen, so that they look the same at any zoom. Each is a bridge: its legs stand
// on the points measured, and its handles are up on the bar, where a finger hides nothing.

import { brief, full } from "./readings.js";
import { clamp, element } from "./svg.js";

const RISE = 26;
const TIER = 22;
const FOOT = 12;
const HANDLE = 12;
const LETTER = 6.8;
const MARCH_REACH = 45;
const CLOSEST_MARCH = 4;

export function drawCalipers({ calipers, overlays, surface, zoom, marks }) {
  const { scale, box } = zoom;
  const page = { left: box.left * scale, right: box.right * scale, top: box.top * scale, scale, labels: [] };
  const drawn = [];
  const add = (caliper, label, attributes) => {
    const frame = surface.frame(caliper);
    if (!frame) return;
    const lead = frame.whole || (caliper.mv === null && !frame.borrowed) ? "" : ` in ${caliper.lead}`;
    const group = bridge(caliper, frame, label + lead, page, attributes);
    group.classList.toggle("borrowed", Boolean(frame.borrowed));
    drawn[caliper === calipers.active ? "push" : "unshift"](group);
  };
  Object.entries(overlays).forEach(([letter, theirs], n) => {
    for (const caliper of theirs) add({ ...caliper, march: false }, `${letter}: ${brief(caliper)}`, { class: `caliper other-${n % 3}` });
  });
  calipers.all.forEach((caliper, n) => {
    const active = caliper === calipers.active;
    add(caliper, (active ? full : brief)(caliper), { class: `caliper${active ? " chosen" : ""}`, "data-caliper": n });
  });
  marks.setAttribute("transform", `scale(${1 / scale})`);
  marks.replaceChildren(...drawn);
}

function bridge(caliper, { matrix, borrowed, from, to }, label, page, attributes) {
  // From here on the first point is the origin, and x runs along the caliper's own time axis.
  const angle = (Math.atan2(matrix.b, matrix.a) * 180) / Math.PI;
  const first = matrix.transformPoint({ x: caliper.x1, y: caliper.y1 });
  const origin = { x: first.x * page.scale, y: first.y * page.scale };
  const transform = new DOMMatrix().translate(origin.x, origin.y).rotate(angle);
  const local = (x, y) => transform.inverse().scale(page.scale).multiply(matrix).transformPoint({ x, y });
  const { x, y } = local(caliper.x2, borrowed ? caliper.y1 : caliper.y2);

  const half = (label.length * LETTER) / 2 + 4;
  const middle = clamp(origin.x + x / 2, page.left + half, page.right - half) - origin.x;
  const [high, low] = [Math.min(0, y), Math.max(0, y)];
  const bar = freeTier(page, origin.x + middle, half, origin.y + high, origin.y + low) - origin.y;
  const foot = bar < high ? low + FOOT : high - FOOT;
  const outwards = x < 0 ? -1 : 1;
  const parts = [
    element("path", { d: `M0 ${foot}V${bar}H${x}V${foot}M-4 0h8M${x - 4} ${y}h8` }),
    element("rect", { class: "reach", x: middle - half, y: bar - TIER, width: 2 * half, height: TIER + 4 }),
    element("text", { x: middle, y: bar - 8 }, label),
  ];
  if (caliper.march && Math.abs(x) >= CLOSEST_MARCH) {
    const [left, right, step] = [local(from, 0).x, local(to, 0).x, Math.abs(x)];
    let d = "";
    for (let k = Math.ceil(left / step); k * step <= right; k++) d += `M${k * step} ${high - MARCH_REACH / 2}V${low + MARCH_REACH}`;
    parts.unshift(element("path", { class: "march", d }));
  }
  if ("data-caliper" in attributes) {
    for (const [end, at, side] of [[1, 0, -outwards], [2, x, outwards]]) {
      const dot = element("circle", { cx: at + side * 4, cy: bar, r: 4 });
      const reach = element("circle", { class: "reach", cx: at + side * (HANDLE - 3), cy: bar + 4, r: HANDLE });
      parts.push(element("g", { "data-end": end }, dot, reach));
    }
  }
  return element("g", { ...attributes, transform }, ...parts);
}

/** The height of the nearest bar whose label covers no other: above the points while there is paper, then below. */
function freeTier(page, x, half, high, low) {
  const taken = (y) => page.labels.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < TIER);
  let y = high - RISE;
  while (taken(y)) y -= TIER;
  if (y - TIER < page.top) for (y = low + RISE + TIER; taken(y); ) y += TIER;
  page.labels.push({ x, y, half });
  return y;
}
