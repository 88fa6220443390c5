// Modal dialogs. The browser keeps the focus inside one, and gives it back afterwards.

import { button, form, h } from "../dom.js";
import { attempt } from "./feedback.js";
import { iconButton } from "./icons.js";

/** Its `signal` ends when it closes, which it does at the latest with the view's `signal`. */
export function openDialog(selector, title, signal, { actions, body }) {
  const closing = new AbortController();
  const close = () => dialog.close();
  const onclose = () => {
    closing.abort();
    dialog.remove();
  };
  const shut = iconButton("close", "Close", close, { autofocus: true });
  const header = h("div.dialog-head", {}, h("h2", {}, title), actions, shut);
  const dialog = h(selector, { "aria-label": title, onclose }, header, body);
  signal.addEventListener("abort", close, { signal: closing.signal });
  document.body.appendChild(dialog).showModal();
  return { element: dialog, close, signal: closing.signal };
}

/** Asks before `destroy`, and stays open with the reason if that fails. */
export function confirmDeletion(title, consequence, signal, destroy) {
  const status = h("div");
  const confirm = h("button.danger", {}, "Delete");
  const submit = async () => {
    confirm.disabled = true;
    await attempt(status, async () => {
      await destroy();
      dialog.close();
    });
    confirm.disabled = false;
  };
  const body = form(
    "form.stack",
    submit,
    h("p", {}, `${consequence} This cannot be undone.`),
    status,
    h(
      "div.row.end",
      {},
      button("Cancel", () => dialog.close()),
      confirm,
    ),
  );
  const dialog = openDialog("dialog.question", title, signal, { body });
}
