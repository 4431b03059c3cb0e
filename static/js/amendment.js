// The form that amends a reference. It has no draft, so it asks before an edit is left behind.

import "./key-points.js";
import "./label-picker.js";

const form = document.querySelector(".history form");
const fault = form.querySelector(".errorlist, [role=alert]");
let edited = Boolean(fault);

form.addEventListener("input", () => (edited = true));
form.addEventListener("submit", () => (edited = false));
// Scrolling with the pointer over a focused number would otherwise change that number.
form.addEventListener("wheel", ({ target }) => target.type === "number" && target.blur(), { passive: true });
window.addEventListener("beforeunload", (event) => edited && event.preventDefault());
fault?.scrollIntoView({ block: "center" });
