// A form whose answer takes a while says so on its button, and cannot be sent twice meanwhile.

for (const form of document.querySelectorAll("form[data-wait]")) {
  form.addEventListener("submit", ({ submitter }) => {
    const label = submitter.textContent;
    Object.assign(submitter, { textContent: form.dataset.wait, disabled: true });
    addEventListener("pageshow", () => Object.assign(submitter, { textContent: label, disabled: false }), { once: true });
  });
}
