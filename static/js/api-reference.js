// Shows the OpenAPI schema. A token that is typed in is forgotten with the page.

const domNode = document.getElementById("reference");

SwaggerUIBundle({
  domNode,
  url: domNode.dataset.schema,
  validatorUrl: null,
  defaultModelsExpandDepth: -1,
  syntaxHighlight: false,
});

// Swagger UI gives its fields no names for a screen reader.
new MutationObserver(() => {
  for (const field of domNode.querySelectorAll(":is(input, select, textarea):not([aria-label], [id])")) {
    const row = field.closest("tr");
    field.ariaLabel = row?.dataset.paramName ?? row?.dataset.propertyName ?? "Request body";
  }
}).observe(domNode, { childList: true, subtree: true });
