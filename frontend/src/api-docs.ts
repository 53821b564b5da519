declare const SwaggerUIBundle: (options: Record<string, unknown>) => void;

const holder = document.getElementById("api-docs");
SwaggerUIBundle({
  domNode: holder,
  url: holder?.dataset.schema,
  // By default, Swagger UI sends the schema's address to a validator on the internet.
  validatorUrl: null,
  requestInterceptor: (request: { headers: Record<string, string | undefined> }) => {
    request.headers["X-CSRFToken"] = holder?.dataset.csrfToken;
    return request;
  },
});
