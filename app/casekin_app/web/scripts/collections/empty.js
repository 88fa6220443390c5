// What a view shows until its collection has the cases that it needs.

import { address, refresh } from "../address.js";
import { call, collectionPath } from "../api.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { attempt, empty } from "../parts/feedback.js";
import { pause } from "../timing.js";

const POLL_MILLISECONDS = 2000;

/** `needs` is the count that must rise above 0: "cases" or "searchable". */
export function emptyView({ collection: first, can, signal }, needs) {
  const { name } = first;
  const place = h("div.waiting", { role: "status" });
  const adding = (text) =>
    can("write") && h("a.button.primary", { href: address("add", { collection: name }) }, text);
  const describe = ({ cases }) =>
    cases
      ? empty(
          `Indexing ${count(cases, "case")}`,
          "This view opens by itself when the first model has been fitted.",
          adding("See the progress"),
        )
      : empty(
          `“${name}” has no cases yet`,
          "It can be searched once it has one.",
          adding("Add cases"),
        );
  attempt(place, async () => {
    for (let now = first, shown; !now[needs]; now = await call(collectionPath(name), { signal })) {
      if (now.cases !== shown) fill(place, describe(now));
      shown = now.cases;
      await pause(POLL_MILLISECONDS, signal);
    }
    refresh();
  });
  return place;
}
