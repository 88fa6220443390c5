// The controls that change which hits come, and in what order.

import { button, checkbox, fill, h, select } from "../dom.js";
import { filterEditor } from "../parts/filters.js";

const ASPECTS = { shape: "Shape", texture: "Margin and texture", encoder: "Learned features" };

export function aspectName(aspect) {
  return ASPECTS[aspect] ?? aspect;
}

export function rankingControls(collection, options, changed) {
  const set = (name, value) => {
    options[name] = value;
    changed();
  };
  const slider = h("input", {
    type: "range",
    max: 1,
    step: 0.01,
    "aria-label": "Emphasis, from looks to diagnosis",
    onchange: () => set("emphasis", slider.value),
  });
  const emphasis = h("span.emphasis", { hidden: true }, "Looks", slider, "Diagnosis");
  const order = h("span");
  const option = (text, name) =>
    checkbox(text, { checked: options[name], onchange: ({ target }) => set(name, target.checked) });
  const filtered = () => {
    fill(
      toggle,
      "Filters",
      options.filter.size > 0 && h("span.badge", {}, `${options.filter.size}`),
    );
  };
  const drawer = h(
    "div.card.stack.tight",
    { hidden: true },
    filterEditor(collection, options.filter, () => {
      filtered();
      changed();
    }),
    h(
      "div.row.wide",
      {},
      option("One hit for each patient", "onePerPatient"),
      option("This patient too", "samePatient"),
    ),
  );
  const unfold = () => {
    drawer.hidden = !drawer.hidden;
    toggle.ariaExpanded = !drawer.hidden;
  };
  const toggle = button([], unfold, { "aria-expanded": "false" });
  filtered();

  /** Only a search's reply tells which controls the model has, and where the slider starts. */
  function offer(result) {
    if (emphasis.hidden) slider.value = result.emphasis;
    emphasis.hidden = result.emphasis === null;
    const aspects = Object.keys(result.hits[0]?.closeness ?? {});
    if (order.hasChildNodes() || aspects.length < 2) return;
    const choices = [["", "Overall"], ...aspects.map((each) => [each, aspectName(each)])];
    const onchange = ({ target }) => set("sortBy", target.value);
    fill(order, h("label.inline", {}, "Order", select(choices, options.sortBy, { onchange })));
  }

  const bar = h(
    "div.row.wide",
    {},
    h("h2.grow", {}, "Most similar cases"),
    emphasis,
    order,
    toggle,
  );
  return { element: h("div.stack.tight", {}, bar, drawer), offer };
}
