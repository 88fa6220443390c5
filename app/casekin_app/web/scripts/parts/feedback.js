// Telling the user what is happening, what went wrong and what to do.

import { Problem } from "../api.js";
import { fill, h } from "../dom.js";
import { icon } from "./icons.js";

// The API's messages name its own options, which the page calls something else.
const CONTROLS = {
  include_same_patient: "“This patient too”, under Filters,",
  independent_cases: "option for that, under Collections",
};

const ADVICE = { spacing_assumed: "If you know its pixel size, enter that under the image." };

/** `kind` is "error", "warning" or "note". */
export function notice(kind, message, ...actions) {
  const offered = actions.flat(Infinity).filter(Boolean);
  return h(
    `div.notice.${kind}`,
    { role: kind === "note" ? "status" : "alert" },
    icon(kind === "note" ? "note" : "warning"),
    h("div", {}, h("p", {}, message), offered.length > 0 && h("div.row", {}, offered)),
  );
}

export function warningNotice({ code, message }) {
  const worded = message.replace(/\w+_\w+/g, (name) =>
    Object.hasOwn(CONTROLS, name) ? CONTROLS[name] : name,
  );
  const advised = [worded, ADVICE[code]].filter(Boolean).join(" ");
  return notice(code === "out_of_distribution" ? "error" : "warning", advised);
}

export function empty(title, advice, ...actions) {
  return h("div.empty", {}, h("h2", {}, title), h("p", {}, advice), h("div.row", {}, actions));
}

export function loading(text) {
  return h("p.loading", { role: "status" }, text);
}

export function messageOf(error) {
  if (error.status === 401) return `${error.message} Reload the page to sign in again.`;
  if (error instanceof Problem) return error.message;
  reportError(error);
  return `The page failed: ${error.message} Try again, or reload it.`;
}

/** Runs `work`, and shows its failure in `place` with whatever `remedies(error)` offers. */
export async function attempt(place, work, remedies) {
  try {
    return await work();
  } catch (error) {
    if (error.name === "AbortError") return;
    fill(place, notice("error", messageOf(error), remedies?.(error)));
  }
}
