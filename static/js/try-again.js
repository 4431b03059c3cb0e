// Reloading the answer to a form sends the form again, with its files, and none of it has to pass through the page.

document.querySelector("[data-try-again]").addEventListener("click", () => location.reload());
