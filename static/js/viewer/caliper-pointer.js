// Calipers by mouse, pen and finger. Drag on the paper, or click both ends, to make one. Drag a handle to adjust it
// and its label to move it.

const SLACK_PIXELS = 3;

export function addPointer(viewer) {
  const { sheet, calipers, surface, zoom } = viewer;
  let drag = null;
  let firstClick = null;
  const onPaper = (event) => zoom.onPaper(event.clientX, event.clientY);

  // Stretching, moving and making each return what to do with the pointer's later places.

  function stretching(caliper, end, from) {
    const { matrix, borrowed } = surface.frame(caliper);
    const [x, y] = [caliper[`x${end}`], caliper[`y${end}`]];
    const grip = from ? matrix.inverse().transformPoint(from) : { x, y };
    return (point) => {
      const now = matrix.inverse().transformPoint(point);
      calipers.adjust({ [`x${end}`]: x + now.x - grip.x, [`y${end}`]: borrowed ? y : y + now.y - grip.y });
    };
  }

  function moving(caliper, from) {
    const start = surface.frame(caliper).matrix.transformPoint({ x: caliper.x1, y: caliper.y1 });
    const [length, height] = [caliper.x2 - caliper.x1, caliper.y2 - caliper.y1];
    return (point) => {
      const { ruler, ...moved } = surface.locate({ x: start.x + point.x - from.x, y: start.y + point.y - from.y });
      // The end of the page stops a caliper, and never shortens it.
      const page = surface.frame({ ...moved, x2: moved.x1 });
      if (moved.x1 + length < page.from || moved.x1 + length > page.to) return;
      calipers.adjust({ ...moved, x2: moved.x1 + length, y2: moved.y1 + height });
    };
  }

  function making(point) {
    const caliper = calipers.begin(point);
    return caliper && stretching(caliper, 2);
  }

  function forgetClick() {
    if (firstClick) calipers.select(calipers.active);
    firstClick = null;
  }

  function click(point) {
    if (firstClick?.drawing === viewer.drawing) {
      const apart = Math.hypot(point.x - firstClick.point.x, point.y - firstClick.point.y) * zoom.scale;
      if (apart <= SLACK_PIXELS) return forgetClick();
      making(firstClick.point)?.(point);
      firstClick = null;
      calipers.commit();
    } else if (calipers.active) {
      calipers.select(null);
    } else {
      firstClick = { point, drawing: viewer.drawing };
      viewer.say("Now click the other end, or drag instead.");
    }
  }

  function abandon() {
    if (!drag) return;
    calipers.all = drag.before.all;
    calipers.select(drag.before.active);
    drag = null;
  }

  sheet.addEventListener("pointerdown", (event) => {
    // A second finger makes it a pinch.
    if (!event.isPrimary) return abandon();
    if (!viewer.measuresWith(event) || !event.target.closest("svg")) return;
    const held = calipers.all[event.target.closest("[data-caliper]")?.dataset.caliper];
    const end = event.target.closest("[data-end]")?.dataset.end;
    drag = { event, held, from: onPaper(event), before: structuredClone({ all: calipers.all, active: calipers.active }) };
    if (held) drag.follow = end ? stretching(held, end, drag.from) : moving(held, drag.from);
    sheet.setPointerCapture(event.pointerId);
    sheet.focus({ preventScroll: true });
    if (held) calipers.select(held);
  });
  sheet.addEventListener("pointermove", (event) => {
    if (drag?.event.pointerId !== event.pointerId) return;
    drag.moved ||= Math.hypot(event.clientX - drag.event.clientX, event.clientY - drag.event.clientY) > SLACK_PIXELS;
    if (!drag.moved) return;
    drag.follow ??= making(drag.from);
    drag.follow?.(onPaper(event));
  });
  sheet.addEventListener("pointerup", () => {
    if (!drag) return;
    if (drag.moved || drag.held) firstClick = null;
    else click(drag.from);
    if (drag.moved && drag.follow) calipers.commit();
    drag = null;
  });
  sheet.addEventListener("pointercancel", abandon);
  sheet.addEventListener("blur", forgetClick);
  sheet.addEventListener("keydown", forgetClick);
}
