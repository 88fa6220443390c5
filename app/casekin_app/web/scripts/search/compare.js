// The query beside one hit, at one scale, with what made them close.

import { collectionPath, fetchBlob } from "../api.js";
import { button, definitions, fill, h, table } from "../dom.js";
import { regionFacts, viewerLink } from "../parts/case_tile.js";
import { openDialog } from "../parts/dialogs.js";
import { attempt, loading } from "../parts/feedback.js";
import { iconButton } from "../parts/icons.js";
import { labelTag } from "../parts/labels.js";
import { turns } from "../timing.js";
import { bySlice, pane } from "../viewer/pane.js";
import { Stack } from "../viewer/stack.js";
import { bar } from "./differential.js";
import { aspectName } from "./ranking.js";
import { search } from "./state.js";

/** Each picture is this many times as wide as the larger lesion. */
const SURROUNDINGS = 2.4;

export function compare({ collection, signal }, cases, first, searchWithCase) {
  const { query, result } = search;
  const measured = { ...result.query, volume_ml: query.region.volume_ml ?? null };
  const [left, right, facts] = ["div.side", "div.side", "div.stack.facts"].map((each) => h(each));
  const position = h("span.muted", { role: "status" });
  let place = first;
  const step = (count) => {
    place = (place + count + cases.length) % cases.length;
    show(cases[place], nextHit());
  };
  const dialog = openDialog("dialog.large", "Compare", signal, {
    actions: [
      position,
      iconButton("previous", "Previous case", () => step(-1)),
      iconButton("next", "Next case", () => step(1)),
    ],
    body: h("div.comparison", {}, left, right, facts),
  });
  const nextHit = turns(dialog.signal);
  dialog.element.addEventListener("keydown", ({ key, target }) => {
    const count = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (!count || target.matches("canvas, input, select")) return;
    dialog.element.querySelector("[autofocus]").focus();
    step(count);
  });

  function show(hit, turn) {
    const restart = () => {
      dialog.close();
      searchWithCase(hit.id);
    };
    const name = h("span.muted.clipped", {}, `Case ${hit.id}`);
    const title = h("h3.row", {}, labelTag(collection, hit.label), name);
    fill(position, `${place + 1} of ${cases.length}`);
    fill(right, title, loading("Loading the case…"));
    fill(
      facts,
      h("div.row", {}, viewerLink(hit), button("Search with this case", restart)),
      closeness(hit),
      factsTable(measured, query.stack.notes.metadata, hit),
      !query.region.whole && outlineDifference(collection, query, hit, turn),
    );
    attempt(right, async () => {
      const stack = await Stack.ofCase(collection.name, hit.id, turn);
      const view = { slice: query.region.slices[0], window: query.view.window };
      const ours = pane(query.stack, "The query", query.region.outlines, view);
      const theirs = pane(stack, `Case ${hit.id}`, bySlice(stack.notes.region));
      const note = atOneScale([ours.viewport, measured], [theirs.viewport, hit.region]);
      fill(left, h("h3.row", {}, "Query", h("span.muted.clipped", {}, note)), ours.element);
      fill(right, title, theirs.element);
    });
  }

  step(0);
}

/** Centres each viewport on its region, keeps their scales equal, and says in what. */
function atOneScale(...sides) {
  const inMillimetres = sides.every(([viewport]) => viewport.stack.spacing);
  const unit = (viewport) => (inMillimetres ? viewport.stack.spacing : 1);
  const needed = sides.map(([viewport, { box, width, height }]) => {
    const side = Math.max(box[2] - box[0], box[3] - box[1], 24);
    return unit(viewport) * Math.min(SURROUNDINGS * side, Math.max(width, height));
  });
  for (const [viewport, { box }] of sides) {
    const centre = [0, 1].map((axis) => (box[axis] + box[axis + 2] - 1) / 2);
    viewport.frame(centre, Math.max(...needed) / unit(viewport));
    viewport.addEventListener("zoom", () => {
      const span = viewport.span * unit(viewport);
      for (const [each] of sides) each.frame(each.view.centre, span / unit(each));
    });
  }
  return inMillimetres ? "Both at one scale" : "Pixel for pixel, as a pixel size is unknown";
}

function closeness({ closeness }) {
  const rows = Object.entries(closeness).map(([aspect, farther]) => [
    aspectName(aspect),
    bar(farther / 100, "var(--accent)"),
  ]);
  return (
    rows.length > 0 &&
    h(
      "div",
      {},
      h("h3", {}, "What made them close"),
      table("table.closeness", ["", "Closer than this share of cases"], rows),
    )
  );
}

/** Side by side, but for the fields that only the hit has. */
function factsTable(measured, metadata, hit) {
  const [ours, theirs] = [measured, hit.region].map(regionFacts);
  const sizes = Object.keys(ours).map((name) => [name, ours[name], theirs[name]]);
  const { shared = [], alone } = Object.groupBy(Object.entries(hit.metadata), ([name]) =>
    Object.hasOwn(metadata, name) ? "shared" : "alone",
  );
  const fields = shared.map(([name, its]) => [name, metadata[name], its]);
  const rows = [...sizes.filter(([, a, b]) => a || b), ...fields];
  const texts = rows.map((row) => row.map((cell) => `${cell ?? "–"}`));
  return [
    table("table.pairs", ["", "Query", "This case"], texts),
    alone && h("div.stack.tight", {}, h("h3", {}, "About this case"), definitions(alone)),
  ];
}

function outlineDifference(collection, query, hit, signal) {
  const place = h("div");
  const ontoggle = () =>
    attempt(place, async () => {
      if (place.querySelector("img")) return;
      fill(place, loading("Drawing…"));
      const form = { ...query.fields(collection.name), other: hit.id };
      const path = collectionPath(collection.name, "outline-difference");
      const src = URL.createObjectURL(await fetchBlob(path, { form, signal }));
      const alt = "The two outlines, with the stretch where they differ most in colour";
      fill(place, h("img.difference", { src, alt, onload: () => URL.revokeObjectURL(src) }));
    });
  return h("details", { ontoggle }, h("summary", {}, "Where the outlines differ"), place);
}
