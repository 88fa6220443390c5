// What the lesion may be: each label's probability beside its prevalence, and its nearest case.

import { button, h, table } from "../dom.js";
import { percent } from "../format.js";
import { labelTag, markOf } from "../parts/labels.js";
import { thumbnail } from "../parts/thumbnails.js";

/** The others wait behind a button. */
export const FIRST_LABELS = 4;

export function differentialTable(collection, differential, aside, open) {
  const heading = h("div.row.spread", {}, h("h2", {}, "Differential"), aside);
  if (!differential.length) {
    return [heading, h("p.muted", {}, "No case has a label, so the hits are by looks alone.")];
  }
  const calibrated = differential.some((row) => row.probability !== null);
  const examples = differential.map((row) => row.nearest).filter(Boolean);
  const rows = differential.map(({ label, probability, prevalence, nearest }) => [
    labelTag(collection, label),
    ...(calibrated ? [bar(probability, markOf(collection, label).colour)] : []),
    bar(prevalence),
    nearest
      ? button(
          [thumbnail(collection, nearest), h("span.clipped", {}, nearest.id)],
          () => open(examples, examples.indexOf(nearest)),
          { kind: "quiet.nearest", title: `Compare with ${nearest.id}` },
        )
      : h("span.muted", {}, "None"),
  ]);
  const headings = ["Label", calibrated && "Probability", "In the collection", "Nearest case"];
  const grid = table("table.differential", headings.filter(Boolean), rows);
  const rest = [...grid.tBodies[0].rows].slice(FIRST_LABELS);
  const unfold = ({ currentTarget }) => {
    for (const row of rest) row.hidden = false;
    rest[0].querySelector("button")?.focus();
    currentTarget.remove();
  };
  for (const row of rest) row.hidden = true;
  const all = rest.length > 0 && button(`All ${rows.length} labels`, unfold, { kind: "quiet" });
  return [heading, grid, all];
}

export function bar(share, colour) {
  if (share === null) return h("span.muted", {}, "New since the last fit");
  const track = h("span.track", { "--share": share, "--colour": colour });
  return h("span.bar", {}, h("span.figure", {}, percent(share)), track);
}
