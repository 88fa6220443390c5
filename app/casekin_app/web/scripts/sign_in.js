// Asking for an API key.

import { checkbox, field, form, h } from "./dom.js";
import { notice } from "./parts/feedback.js";
import { keepKey } from "./session.js";

export function signInView(refusal) {
  const submit = (values) => {
    keepKey(values.get("key").trim(), { remember: values.has("remember") });
    location.reload();
  };
  const key = h("input", {
    name: "key",
    type: "password",
    required: true,
    pattern: "[ -~]+", // What a header can carry.
    autocomplete: "current-password",
  });
  return form(
    "form.card.stack.sign-in",
    submit,
    h("h1", {}, "Sign in"),
    h("p.muted", {}, "Open the link that the server printed, or ask its administrator for a key."),
    refusal && notice("error", refusal.message),
    field("API key", key),
    checkbox("Stay signed in on this computer", { name: "remember" }),
    h("button.primary", {}, "Sign in"),
  );
}
