// Re-parsing a large study takes many short requests. Each page asks for the next.

document.querySelector("[data-continues]").submit();
