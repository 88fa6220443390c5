// The strip under a viewport: slice, window, level and zoom.

import { fill, h, select } from "../dom.js";
import { iconButton } from "../parts/icons.js";

// Width and level, in Hounsfield units.
const CT_WINDOWS = {
  Brain: [80, 40],
  "Soft tissue": [400, 40],
  Liver: [150, 60],
  Lung: [1500, -600],
  Bone: [1800, 400],
};

export function viewportControls(viewport) {
  const reset = () => viewport.setWindow(viewport.stack.notes.window);
  const buttons = [iconButton("window", "Reset the window", reset), zoomButtons(viewport)];
  return h(
    "div.viewport-controls",
    {},
    viewport.stack.notes.slices.length > 1 && sliceSlider(viewport),
    h("div.row", {}, windowFields(viewport), h("span.grow"), buttons),
  );
}

export function zoomButtons(surface) {
  return [
    iconButton("minus", "Zoom out", () => surface.zoom(1 / 1.5)),
    iconButton("plus", "Zoom in", () => surface.zoom(1.5)),
    iconButton("fit", "Show all of it", () => surface.fit()),
  ];
}

/** People count slices from 1, and the API from 0. */
export function sliceName(slice) {
  return String(slice + 1);
}

function sliceSlider(viewport) {
  const { slices } = viewport.stack.notes;
  const oninput = () => viewport.showSlice(slices[slider.value]);
  const slider = h("input.grow", {
    type: "range",
    max: slices.length - 1,
    "aria-label": "Slice",
    oninput,
  });
  const position = h("span.slice-position");
  viewport.addEventListener("change", () => {
    const name = sliceName(viewport.view.slice);
    slider.value = slices.indexOf(viewport.view.slice);
    slider.ariaValueText = name;
    fill(position, `Slice ${name}`, slices[0] === 0 && ` of ${sliceName(slices.at(-1))}`);
  });
  return h("div.row", {}, position, slider);
}

function windowFields(viewport) {
  const apply = (width, level) => {
    if (width > 0 && Number.isFinite(level)) {
      viewport.setWindow([level - width / 2, level + width / 2]);
    }
  };
  const oninput = () => apply(width.valueAsNumber, level.valueAsNumber);
  const [width, level] = [0, 1].map(() => h("input", { type: "number", step: "any", oninput }));
  viewport.addEventListener("change", () => {
    const [low, high] = viewport.view.window;
    const rounded = (value) => (high - low > 50 ? Math.round(value) : Number(value.toPrecision(3)));
    if (document.activeElement !== width) width.value = rounded(high - low);
    if (document.activeElement !== level) level.value = rounded((low + high) / 2);
  });
  const onchange = ({ target }) => {
    apply(...CT_WINDOWS[target.value]);
    target.value = "";
  };
  const presets = [["", "Preset"], ...Object.keys(CT_WINDOWS)];
  return [
    h("label.inline", {}, "Window", width),
    h("label.inline", {}, "Level", level),
    viewport.stack.hounsfield && select(presets, "", { "aria-label": "CT window", onchange }),
  ];
}
