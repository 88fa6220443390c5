// Line icons on a grid of 16.

import { button } from "../dom.js";

const SVG = "http://www.w3.org/2000/svg";
const PATHS = {
  point: "M8 1.5v3M8 11.5v3M1.5 8h3M11.5 8h3M8 7.5v1",
  box: "M2.5 5V3h2M7 3h2M11.5 3h2v2M13.5 7v2M13.5 11v2h-2M9 13H7M4.5 13h-2v-2M2.5 9V7",
  draw: "M6 2.5c3-1 7 0 7.5 3.5s-2.5 3-3 5.5-4 3-6.5 1S1.5 7 3.5 4.5",
  add: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 5.5v5M5.5 8h5",
  erase: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M5.5 8h5",
  pan: "M8 2v12M2 8h12M6 3.5 8 1.5l2 2M6 12.5l2 2 2-2M3.5 6l-2 2 2 2M12.5 6l2 2-2 2",
  window: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2v12M9.5 3v10M11 3.5v9M12.5 5v6",
  undo: "M5.5 3 2.5 6l3 3M2.5 6h7a3.5 3.5 0 0 1 0 7H6",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  like: "M5 7v6.5H2.5V7H5l2.5-4.5q2 .2 1.5 2.2l-.4 1.8h3.9q1.4.1 1.1 1.4l-1.1 4.5q-.3 1.1-1.4 1.1H5",
  unlike:
    "M11 9V2.5h2.5V9H11l-2.5 4.5q-2-.2-1.5-2.2l.4-1.8H3.5q-1.4-.1-1.1-1.4l1.1-4.5q.3-1.1 1.4-1.1H11",
  close: "M4 4l8 8M12 4l-8 8",
  previous: "M10 3 5 8l5 5",
  next: "M6 3l5 5-5 5",
  upload: "M8 10.5v-8M5 5.5l3-3 3 3M2.5 10v3.5h11V10",
  warning: "M8 2 1.5 13.5h13zM8 6.5v3M8 11.4v.2",
  note: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 7.5V11M8 5v.2",
};

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}

export function iconButton(name, label, onclick, attributes) {
  const named = { "aria-label": label, title: label };
  return button(icon(name), onclick, { kind: "square", ...named, ...attributes });
}
