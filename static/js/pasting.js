// Copying a question's images, and keys for what is done on every screen of a manual run.

import { form } from "./screen.js";
import { bind } from "./keys.js";

for (const button of form.querySelectorAll("[data-copy-image]")) {
  // Browsers offer the clipboard only over HTTPS and on localhost.
  button.hidden = !navigator.clipboard?.write;
  button.addEventListener("click", async () => {
    const image = fetch(button.dataset.copyImage).then((response) => response.blob());
    try {
      await navigator.clipboard.write([new ClipboardItem({ "image/png": image })]);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Not copied: download it";
    }
  });
}

// The reply is pasted next, so the cursor waits in its box.
form.addEventListener("click", ({ target }) => {
  if (navigator.clipboard && target.matches("[data-copy], [data-copy-image]")) form.elements.text.focus();
});

bind("p", "Copy the prompt", () => form.querySelector("[data-copy]")?.click());
bind("i", "Copy the first image", () => form.querySelector("[data-copy-image]")?.click());
