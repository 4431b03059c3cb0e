// Shows the OpenAPI schema. A token that is typed in is forgotten with the page.

const domNode = document.getElementById("reference");

SwaggerUIBundle({ domNode, url: domNode.dataset.schema, validatorUrl: null, defaultModelsExpandDepth: -1 });
