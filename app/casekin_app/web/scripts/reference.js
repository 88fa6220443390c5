// The API reference. Its calls use the key that the page is signed in with.

import { currentKey } from "./session.js";

const reference = globalThis.SwaggerUIBundle({
  url: "/openapi.json",
  dom_id: "#reference",
  validatorUrl: null, // It would send this server's address to another.
  onComplete: () => currentKey() && reference.preauthorizeApiKey("key", currentKey()),
});
