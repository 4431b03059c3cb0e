// A button with data-copy="ID" copies that input's text.

for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", async () => {
    const input = document.getElementById(button.dataset.copy);
    input.select();
    try {
      await navigator.clipboard.writeText(input.value);
      button.textContent = "Copied";
    } catch {
      // Browsers offer the clipboard only over HTTPS and on localhost.
      button.textContent = "Now press Ctrl+C";
    }
  });
}
