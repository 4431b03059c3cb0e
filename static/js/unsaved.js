// Asks before leaving a form whose changes have not been saved.

const form = document.querySelector("form[data-unsaved]");
let unsaved = Boolean(form.dataset.unsaved);

form.addEventListener("input", ({ target }) => { unsaved ||= target.type !== "search"; });
form.addEventListener("submit", () => { unsaved = false; });
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
