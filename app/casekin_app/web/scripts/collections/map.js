// The collection on a plane, by label, with the latest query and its hits placed on it.

import { address, refresh } from "../address.js";
import { call, collectionPath } from "../api.js";
import { fill, h } from "../dom.js";
import { count, number } from "../format.js";
import { caseTile } from "../parts/case_tile.js";
import { attempt } from "../parts/feedback.js";
import { labelChips } from "../parts/filters.js";
import { search } from "../search/state.js";
import { pause, turns } from "../timing.js";
import { zoomButtons } from "../viewer/controls.js";
import { caseDialog } from "./case_dialog.js";
import { Scatter } from "./scatter.js";

const MOST_POINTS = 5000;
const HOVER_MILLISECONDS = 80;
const HOW_TO_READ =
  "Cases that a search finds alike lie close together. The model has seen their labels, so only " +
  "an evaluation shows how well it tells new cases apart.";

export async function mapView(context) {
  const { collection, signal } = context;
  const path = (...parts) => collectionPath(collection.name, ...parts);
  const { points, model } = await call(path("map"), { query: { limit: MOST_POINTS }, signal });
  // Each fit lays the map out anew, so a position from another model would mislead.
  const placed =
    search.collection === collection.name && search.result?.model?.version === model?.version;
  const result = placed ? search.result : null;
  const preview = h("div.preview", { "aria-live": "polite" });
  const nextPreview = turns(signal);

  const open = (record) => caseDialog(context, record, { edited: refresh, deleted: refresh });
  const show = async (id, delay) => {
    const turn = nextPreview();
    await pause(delay, turn);
    const record = await call(path("cases", id), { signal: turn });
    const tile = caseTile(collection, record, () => open(record));
    fill(preview, h("ul.tiles", {}, tile));
    return record;
  };
  const scatter = new Scatter(collection, points, result, {
    pointed: (id) => attempt(preview, () => show(id, HOVER_MILLISECONDS)),
    chosen: (id) => attempt(preview, async () => open(await show(id, 0))),
  });
  fill(
    preview,
    h("p.muted", {}, "Point at a case to see it, or move between them with the arrow keys."),
  );

  const sampled = points.length < collection.searchable;
  const searching = h("a", { href: address("search", { collection: collection.name }) }, "Search");
  return h(
    "div.columns",
    {},
    h(
      "div.sidebar",
      {},
      h("h2", {}, sampled ? `${number(points.length)} of the cases` : count(points.length, "case")),
      h("p.muted", {}, HOW_TO_READ),
      labelChips(collection, scatter.labels, () => scatter.redraw()),
      result
        ? h("p", {}, "The crosshair is the query, and the rings are its hits.")
        : h("p.muted", {}, searching, " first, to see the query placed here."),
      preview,
    ),
    h("div.map", {}, scatter.canvas, h("div.row", {}, zoomButtons(scatter))),
  );
}
