// The open image, with the tools that mark its lesion.

import { call } from "../api.js";
import { button, fill, h } from "../dom.js";
import { pickerButton } from "../files/choosing.js";
import { count } from "../format.js";
import { attempt, loading, notice, warningNotice } from "../parts/feedback.js";
import { icon, iconButton } from "../parts/icons.js";
import { viewportControls } from "../viewer/controls.js";
import { Marker, TOOLS } from "../viewer/marking.js";
import { navigate } from "../viewer/navigation.js";
import { Viewport } from "../viewer/viewport.js";
import { search } from "./state.js";

const KEYS = "Arrow keys move the cursor, and Enter marks. Page Up and Page Down change the slice.";

export function workbench({ signal, wholeImages }, { changed, close }) {
  const { query } = search;
  const viewport = new Viewport(query.stack, `The query image. ${KEYS}`, query.view);
  const [status, hint] = [h("div.bench-status"), h("p.hint")];
  const undo = iconButton("undo", "Undo (Z)", () => edit(() => query.undo()));
  let edits = Promise.resolve();

  /** Edits wait for one another, since a correction builds on the outline before it. */
  function edit(change, remedies) {
    const work = async () => {
      fill(status, loading("Outlining…"));
      fill(status, await change());
      showRegion();
      changed();
    };
    edits = edits.then(() => attempt(status, work, remedies));
  }

  function showRegion() {
    viewport.outlines = query.region?.outlines ?? new Map();
    viewport.outlineShown = true;
    viewport.redraw();
    undo.ariaDisabled = !query.canUndo;
  }

  function useRegion(region) {
    query.useRegion(region);
    viewport.showSlice(region.slice);
  }

  /** `fields` name the mask, which the server places on the original image. */
  function useMask(fields) {
    const onThisSlice = button("Put it on this slice", () =>
      useMask({ ...fields, slice: query.view.slice }),
    );
    const trace = async () => {
      const form = { ...query.origin, ...fields };
      const { regions, warnings } = await call("/v1/outlines", { form, signal });
      if (regions.length === 1) useRegion(regions[0]);
      const choices = regions.map((each) => button(each.name, () => edit(() => useRegion(each))));
      const question = `The mask holds ${count(regions.length, "region")}. Which is the lesion?`;
      return [warnings.map(warningNotice), choices.length > 1 && notice("note", question, choices)];
    };
    edit(trace, ({ code }) => code === "slice_required" && onThisSlice);
  }

  const marker = new Marker(viewport, (tool, points) => {
    const { slice } = query.view;
    edit(() => query.mark(slice, tool, points, signal));
  });
  const toolbar = tools((tool) => {
    marker.use(tool);
    fill(hint, TOOLS[tool].hint);
  });
  navigate(viewport, marker);
  viewport.element.append(hint, status);
  fill(status, query.stack.notes.warnings.map(warningNotice));
  showRegion();

  const onkeydown = ({ key, target, ctrlKey, metaKey, altKey }) => {
    if (altKey || target.matches("select, input:not([type=radio], [type=range])")) return;
    if (key === "z") undo.click();
    if (ctrlKey || metaKey) return;
    toolbar.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`)?.click();
  };
  const takeMask = ([{ file }]) => useMask({ mask: file });
  const takeSlice = () => edit(() => query.useWholeSlice(query.view.slice));
  const element = h(
    "section.workbench",
    { "aria-label": "Query", onkeydown },
    h(
      "div.row.bench-head",
      {},
      h("h2.clipped.grow", { title: query.title }, query.title),
      query.origin && pickerButton("Load a mask", takeMask, { multiple: false }),
      wholeImages && button("Use the whole slice", takeSlice),
      button("New search", close),
    ),
    h("div.row.toolbar", {}, toolbar, undo),
    viewport.element,
    viewportControls(viewport),
    missingFacts(query, () => {
      viewport.redraw();
      changed();
    }),
  );
  return { element, useMask };
}

function tools(use) {
  const choices = Object.entries(TOOLS).map(([tool, { name, key }], place) => {
    const choice = h("input.unseen", {
      type: "radio",
      name: "tool",
      checked: place === 0,
      "aria-keyshortcuts": key,
      onchange: () => use(tool),
    });
    return h("label", { title: `${name} (${key.toUpperCase()})` }, choice, icon(tool), name);
  });
  use("point");
  return h("div.tools", { role: "radiogroup", "aria-label": "Tool" }, choices);
}

/** What a plain picture cannot say of itself, and the search is better for knowing. */
function missingFacts(query, changed) {
  if (!query.origin) return null;
  const { stack } = query;
  const spacing = h("input", {
    type: "number",
    min: 0,
    step: "any",
    value: stack.spacing,
    placeholder: "mm",
    onchange() {
      stack.spacing = spacing.valueAsNumber > 0 ? spacing.valueAsNumber : null;
      changed();
    },
  });
  const patient = h("input.grow", {
    value: query.patient,
    placeholder: "Their own cases are left out",
    autocomplete: "off",
    onchange() {
      query.patient = patient.value;
      changed();
    },
  });
  return h(
    "div.row.missing-facts",
    {},
    !stack.measured && h("label.inline", {}, "Pixel size", spacing),
    !stack.notes.patient && h("label.inline.grow", {}, "Patient id", patient),
  );
}
