// Draws a signal on ECG paper, as an SVG whose unit is the millimetre. Nothing is filtered or autoscaled.

const PULSE_SECONDS = 0.2;
const BOX = 5;
const HEADROOM_MV = 10; // The page grows for tall complexes up to this, and not for artefacts beyond it.

export function element(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

/** `view` is {layout, speed in mm/s, gain in mm/mV, start and seconds of the page}. */
export function drawPaper(signal, view) {
  const { layout, speed, gain, start, seconds } = view;
  const rowHeight = layout.row_height_mm * Math.max(gain / 10, 1);
  const pulse = PULSE_SECONDS * speed;
  const margin = pulse + BOX;
  const width = margin + seconds * speed;
  const marks = [];
  let top = 0;
  let bottom = layout.rows.length * rowHeight;

  layout.rows.forEach((row, r) => {
    const zero = r * rowHeight + Math.ceil(rowHeight / 2 / BOX) * BOX;
    const share = seconds / row.length;
    marks.push(element("path", { class: "trace", d: `M1 ${zero}H${BOX / 2}v${-gain}h${pulse}v${gain}H${margin - 1}` }));
    row.forEach((name, c) => {
      const left = margin + c * share * speed;
      const samples = segment(signal, name, start + c * share, share);
      marks.push(element("text", { x: left + 1.5, y: zero - Math.min(rowHeight * 0.3, 11) }, name.replace("-", "−")));
      if (c) marks.push(element("path", { class: "trace", d: `M${left} ${zero - 4}v2m0 4v2` }));
      if (!samples) {
        marks.push(element("text", { class: "note", x: left + 1.5, y: zero }, "Not recorded"));
        return;
      }
      let [d, pen] = ["", "M"];
      samples.forEach((millivolts, n) => {
        if (Number.isNaN(millivolts)) {
          pen = "M";
          return;
        }
        const y = zero - millivolts * gain;
        d += `${pen}${(left + (n / signal.rate) * speed).toFixed(3)} ${y.toFixed(2)}`;
        pen = "L";
        if (Math.abs(millivolts) <= HEADROOM_MV) [top, bottom] = [Math.min(top, y), Math.max(bottom, y)];
      });
      marks.push(element("path", { class: "trace", "data-lead": name, d }));
    });
  });

  top = Math.floor(top / BOX) * BOX;
  bottom = Math.ceil(bottom / BOX) * BOX + BOX;
  const caption = `${speed} mm/s · ${gain} mm/mV · no filter applied`;
  return element(
    "svg",
    { viewBox: `0 ${top} ${width} ${bottom - top}`, role: "img", "aria-label": `ECG at ${caption}` },
    element("path", { class: "fine", d: grid(width, top, bottom, 1) }),
    element("path", { class: "bold", d: grid(width, top, bottom, BOX) }),
    ...marks,
    element("text", { class: "note", x: margin + 1.5, y: bottom - 1.5 }, caption),
  );
}

/** A lead's samples for a stretch of time, moved by their median so that an offset cannot throw them off their row. */
function segment(signal, name, start, seconds) {
  const sign = name.startsWith("-") ? -1 : 1;
  const lead = signal.leads.get(name.replace("-", ""));
  if (!lead) return null;
  const samples = lead.subarray(Math.round(start * signal.rate), Math.round((start + seconds) * signal.rate));
  const sorted = samples.filter(Number.isFinite).sort();
  return samples.map((millivolts) => sign * (millivolts - sorted[sorted.length >> 1]));
}

function grid(width, top, bottom, step) {
  let d = "";
  for (let x = 0; x <= width; x += step) d += `M${x} ${top}V${bottom}`;
  for (let y = top; y <= bottom; y += step) d += `M0 ${y}H${width}`;
  return d;
}
