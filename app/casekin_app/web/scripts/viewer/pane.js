// A viewport for looking only, with its controls.

import { h } from "../dom.js";
import { viewportControls } from "./controls.js";
import { navigate } from "./navigation.js";
import { Viewport } from "./viewport.js";

export function pane(stack, label, outlines, view) {
  const keys = "Arrow keys pan, plus and minus zoom, Page Up and Page Down change the slice.";
  const viewport = new Viewport(stack, `${label}. ${keys}`, view);
  viewport.outlines = outlines;
  navigate(viewport);
  return { viewport, element: h("div.pane", {}, viewport.element, viewportControls(viewport)) };
}

export function bySlice(region) {
  return new Map(region.outlines.map((each) => [each.slice, each]));
}
