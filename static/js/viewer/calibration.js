// The panel in which someone gives a picture its scale, by laying a caliper over a known number of large boxes.

const PAPER = ["speed", "gain"];
const MOST_SLANT = Math.tan((10 * Math.PI) / 180);

export function addCalibration(viewer) {
  const { surface, calipers } = viewer;
  const panel = viewer.querySelector(".calibration");
  const problem = panel.querySelector("[role=alert]");
  const control = (name) => viewer.control(name);
  let token = "";

  async function ask(options) {
    problem.textContent = "";
    const response = await fetch(viewer.dataset.calibrate, { redirect: "error", ...options }).catch(() => null);
    const answer = await response?.json().catch(() => null);
    if (answer && response.ok) return answer;
    problem.textContent = answer?.refusal ?? "The server cannot be reached, or you are signed out. Nothing was saved.";
    return null;
  }

  function show(open) {
    surface.calibrating = open;
    panel.hidden = !open;
    control("calibrate").ariaExpanded = open;
    calipers.remove(calipers.ruler);
    calipers.select(null);
    viewer.measuring = true;
    viewer.sheet.focus({ preventScroll: true });
  }

  /** The answer changes the panel's height, so it comes first, or the paper would jump in the middle of a drag. */
  async function open() {
    const batch = await ask();
    show(true);
    control("all").checked = false;
    if (surface.calibration) for (const name of PAPER) control(`paper-${name}`).value = surface.calibration[name];
    if (!batch) return;
    token = batch.token;
    const replaced = batch.calibrated ? `, replacing the calibration of ${batch.calibrated}` : "";
    control("all").parentElement.hidden = batch.pictures < 2;
    control("all").nextElementSibling.textContent = `Apply to all ${batch.pictures} pictures of this size in the study${replaced}`;
  }

  async function save() {
    const { ruler } = calipers;
    const sides = ruler ? [Math.abs(ruler.x2 - ruler.x1), Math.abs(ruler.y2 - ruler.y1)] : [];
    if (!ruler || Math.min(...sides) > MOST_SLANT * Math.max(...sides)) {
      problem.textContent = "First drag along one line of the grid, from one bold line to another.";
      return;
    }
    const body = new URLSearchParams({ pixels: Math.hypot(...sides), whole_batch: control("all").checked });
    body.set("boxes", control("boxes").value);
    for (const name of PAPER) body.set(name, control(`paper-${name}`).value);
    const saved = await ask({ method: "POST", body, headers: { "X-CSRFToken": token } });
    if (!saved) return;
    surface.calibration = saved.calibration;
    show(false);
    calipers.remeasure();
    viewer.draw();
    viewer.say(`Calibrated ${saved.pictures > 1 ? `${saved.pictures} pictures` : "this picture"}. Drag to measure.`);
  }

  control("calibrate").addEventListener("click", () => (panel.hidden ? open() : show(false)));
  control("cancel").addEventListener("click", () => show(false));
  control("save").addEventListener("click", save);
  control("boxes").addEventListener("keydown", ({ key }) => key === "Enter" && save());
}
