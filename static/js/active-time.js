// Counts into an input the seconds for which a screen is visible and in use.

// Long enough to study a tracing without touching anything.
const IDLE_AFTER_MS = 60000;

export function countActiveTime(input, key, signal) {
  let seconds = Math.max(Number(input.value), Number(sessionStorage.getItem(key)));
  let counted = performance.now();
  let touched = counted;
  let visible = !document.hidden;

  function count() {
    const now = performance.now();
    if (visible) seconds += Math.max(0, Math.min(now, touched + IDLE_AFTER_MS) - counted) / 1000;
    [counted, touched, visible] = [now, now, !document.hidden];
    input.value = Math.ceil(seconds);
  }

  for (const type of ["keydown", "input", "pointerdown", "pointermove", "wheel", "submit", "visibilitychange"]) {
    document.addEventListener(type, count, { signal, capture: true, passive: true });
  }
  window.addEventListener("pagehide", () => sessionStorage.setItem(key, input.value), { signal });
}
