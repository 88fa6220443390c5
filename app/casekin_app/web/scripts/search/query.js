// An open image and the region marked on it.

import { call, Problem, pngFromBase64 } from "../api.js";
import { bySlice } from "../viewer/pane.js";

const STROKES = { add: "strokes", erase: "background_strokes" };

export class Query {
  /** The slice, window and zoom, which outlast a visit to another view. */
  view = {};
  /** The regions so far, the present one last. Each has `outlines` and the `slices` to search. */
  #history = [];

  /** `origin` is the form that named the image, or `stored` the case's collection and id. */
  constructor(title, stack, { origin, stored }) {
    Object.assign(this, { title, stack, origin, patient: stack.notes.patient });
    if (stored) this.useRegion(stack.notes.region, { stored });
  }

  get region() {
    return this.#history.at(-1);
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  undo() {
    this.#history.pop();
  }

  useRegion(traced, extras) {
    const { slices, volume_ml } = traced;
    this.#history.push({ outlines: bySlice(traced), slices, volume_ml, ...extras });
  }

  useWholeSlice(slice) {
    this.#history.push({ outlines: new Map(), slices: [slice], whole: true });
  }

  /** A click, a box or a drawing starts afresh. A stroke corrects the outline on its slice. */
  async mark(slice, tool, points, signal) {
    const before = tool in STROKES ? this.region : undefined;
    const prompt = promptFor(tool, points, before?.outlines.get(slice));
    const texts = Object.entries(prompt).map(([name, value]) => [name, asField(value)]);
    const form = { image: this.stack.file(slice), ...Object.fromEntries(texts) };
    const { region, mask_png } = await call("/v1/segment", { form, signal });
    const marked = { outline: region.outline, mask_png, prompt };
    const kept = before && !before.whole ? before.slices : [];
    this.#history.push({
      outlines: new Map([...(before?.outlines ?? []), [slice, marked]]),
      slices: [...new Set([...kept, slice])],
    });
  }

  /** The form fields that put this query to a collection. */
  fields(collection) {
    const { stored, slices, outlines, whole } = this.region;
    if (stored?.collection === collection) return { case: stored.id };
    return {
      image: slices.map((slice) => this.stack.file(slice)),
      mask: whole ? null : slices.map((slice) => pngFromBase64(outlines.get(slice).mask_png)),
      patient: this.patient,
      metadata: JSON.stringify(this.stack.notes.metadata),
    };
  }
}

function promptFor(tool, points, present) {
  if (tool === "point") return { point: points[0] };
  if (tool === "draw") return { polygon: points };
  if (tool === "box") {
    const along = (axis) => points.map((point) => point[axis]);
    return { box: [Math.min, Math.max].flatMap((end) => [end(...along(0)), end(...along(1))]) };
  }
  if (!present && tool === "erase") {
    throw new Problem({
      detail: "This slice has no outline to erase from. Mark the lesion first.",
    });
  }
  const prompt = present ? { ...(present.prompt ?? { polygon: oneRing(present.outline) }) } : {};
  // A box confines the outline, so a stroke beyond it corrects the outline itself.
  if (prompt.box && tool === "add") return { polygon: oneRing(present.outline), strokes: [points] };
  return { ...prompt, [STROKES[tool]]: [...(prompt[STROKES[tool]] ?? []), points] };
}

/** Pieces and holes as one polygon. The way to each is also the way back, so it encloses nothing. */
function oneRing(rings) {
  return rings.flatMap((ring) => [...ring, ring[0], rings[0][0]]);
}

function asField(coordinates) {
  const rounded = (_, value) => (typeof value === "number" ? Number(value.toFixed(2)) : value);
  return JSON.stringify(coordinates, rounded);
}
