// A written case: the answer's options follow those being typed, and uploading is kept apart from the draft.

const PAUSE_MS = 300;

const form = document.querySelector("form[data-save]");
const choices = form.querySelector("[data-choices]");
let timer;

async function redraw() {
  const sent = () => String(new URLSearchParams(new FormData(form)));
  const body = sent();
  const response = await fetch(choices.dataset.choices, { method: "POST", body: new URLSearchParams(body), redirect: "manual" }).catch(() => null);
  // If this fails, autosave says why, and the server still refuses an answer that is no longer an option.
  if (!response?.ok) return;
  const html = await response.text();
  if (body !== sent()) return redraw();
  const focused = choices.contains(document.activeElement);
  choices.innerHTML = html;
  if (focused) choices.querySelector("input:not([type=hidden])")?.focus();
}

if (choices) {
  form.elements.options.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(redraw, PAUSE_MS);
  });
  // Unsent text may have been put back before this script ran.
  if (form.elements.options.value !== form.elements.options.defaultValue) redraw();
}

// These inputs belong to the upload form, and would make the draft look unsaved just as that is sent.
form.querySelector("[data-upload]")?.addEventListener("input", (event) => event.stopPropagation());
