// Boxes on a picture. Each is a row of four numbers in per cent, which dragging fills in and the keyboard can edit.

const SVG = "http://www.w3.org/2000/svg";
const SMALLEST = 0.3;
const FIRST_BOX = [0, 0, 30, 10];

const drawing = document.querySelector("#drawing");
const table = document.querySelector("#edges");
const inputsOf = (row) => [...row.querySelectorAll("input")];
const edgesOf = (row) => inputsOf(row).map((input) => input.valueAsNumber);
const hasArea = ([left, top, right, bottom]) => left < right && top < bottom;

/** Each box's left, top, right and bottom. */
export const boxes = () => [...table.rows].map(edgesOf).filter(hasArea);

export function editBoxes(initial, changed) {
  function redraw() {
    for (const row of table.rows) {
      inputsOf(row)[2].setCustomValidity(hasArea(edgesOf(row)) ? "" : "Right must exceed left, and bottom must exceed top.");
    }
    document.querySelector("#boxes").replaceChildren(...boxes().map(rectangle));
    changed();
  }

  function fill(row, edges) {
    inputsOf(row).forEach((input, n) => (input.value = edges[n]));
    redraw();
  }

  function add(edges) {
    const row = document.querySelector("#box-row").content.firstElementChild.cloneNode(true);
    row.querySelector("button").addEventListener("click", () => {
      row.remove();
      redraw();
      document.querySelector("#add-box").focus();
    });
    table.append(row);
    fill(row, edges);
    return row;
  }

  let drag = null;
  drawing.addEventListener("pointerdown", (event) => {
    if (drag || event.button !== 0) return;
    drawing.setPointerCapture(event.pointerId);
    const start = position(event);
    drag = { pointer: event.pointerId, start, row: add([...start, ...start]) };
  });
  drawing.addEventListener("pointermove", (event) => {
    if (drag?.pointer !== event.pointerId) return;
    const [[x0, y0], [x1, y1]] = [drag.start, position(event)];
    fill(drag.row, [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)]);
  });
  drawing.addEventListener("lostpointercapture", (event) => {
    if (drag?.pointer !== event.pointerId) return;
    const [left, top, right, bottom] = edgesOf(drag.row);
    if (Math.min(right - left, bottom - top) < SMALLEST) drag.row.remove();
    drag = null;
    redraw();
  });
  document.querySelector("#add-box").addEventListener("click", () => inputsOf(add(FIRST_BOX))[0].focus());
  table.addEventListener("input", redraw);
  initial.forEach(add);
}

function position(event) {
  const frame = drawing.getBoundingClientRect();
  const shares = [(event.clientX - frame.left) / frame.width, (event.clientY - frame.top) / frame.height];
  return shares.map((share) => Math.round(Math.min(Math.max(share, 0), 1) * 1000) / 10);
}

function rectangle([left, top, right, bottom]) {
  const shape = document.createElementNS(SVG, "rect");
  for (const [name, value] of Object.entries({ x: left, y: top, width: right - left, height: bottom - top })) {
    shape.setAttribute(name, value);
  }
  return shape;
}
