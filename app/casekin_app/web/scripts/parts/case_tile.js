// A case in a grid, and the facts about it that several views show.

import { button, h } from "../dom.js";
import { area, extent, number } from "../format.js";
import { labelTag } from "./labels.js";
import { thumbnail } from "./thumbnails.js";

export function caseTile(collection, shown, open, ...extras) {
  const metadata = Object.entries(shown.metadata).map(([name, value]) => `${name} ${value}`);
  const details = [shown.id, ...metadata].join(" · ");
  const caption = h(
    "span.caption",
    {},
    h("span.extent", {}, extent(shown.region)),
    labelTag(collection, shown.label),
    shown.problem && h("span.problem", {}, "Set aside"),
    h("span.details.muted", { title: details }, details),
  );
  const face = button([thumbnail(collection, shown), caption], open, { kind: "face" });
  return h("li.tile", { "data-case": shown.id }, face, extras);
}

/** By name. A fact that is not known is null. */
export function regionFacts(region) {
  return {
    Size: extent(region),
    Area: area(region),
    Volume: region.volume_ml && `${number(region.volume_ml)} ml`,
    "Mean value": number(region.mean_intensity),
    Pixel: region.spacing_mm && `${number(region.spacing_mm)} mm`,
  };
}

export function viewerLink({ links }) {
  const attributes = { href: links.viewer, target: "_blank", rel: "noopener" };
  return links.viewer && h("a.button", attributes, "Open in the PACS viewer");
}
