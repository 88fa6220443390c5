// Each label's mark: a colour and a shape, so that colour alone never carries it.

import { h } from "../dom.js";

// After Okabe and Ito's palette for colour-blind readers, with the dark ones made lighter.
const COLOURS = ["#56b4e9", "#e69f00", "#2fc99b", "#dd8fbb", "#f0e442", "#8c9bff", "#f2763a"];
const SHAPES = ["●", "■", "▲", "◆"];
const UNLABELLED = { colour: "#8b96a3", shape: "○" };

export const NO_LABEL = "No label";

export function markOf(collection, label) {
  const place = Object.keys(collection.labels).indexOf(label);
  if (place < 0) return UNLABELLED;
  return { colour: COLOURS[place % COLOURS.length], shape: SHAPES[place % SHAPES.length] };
}

export function labelTag(collection, label) {
  const { colour, shape } = markOf(collection, label);
  const mark = h("span.mark", { "--colour": colour, "aria-hidden": "true" }, shape);
  const text = label ?? NO_LABEL;
  return h("span.label", { title: text }, mark, h("span.clipped", {}, text));
}

/** Each label with its number of cases. Null stands for the cases without one. */
export function labelCounts({ labels, cases }) {
  const unlabelled = Object.values(labels).reduce((left, size) => left - size, cases);
  return [...Object.entries(labels), ...(unlabelled ? [[null, unlabelled]] : [])];
}
