// Choosing cases by label and metadata, for a search and for browsing alike.

import { button, fill, form, h, select } from "../dom.js";
import { number } from "../format.js";
import { icon } from "./icons.js";
import { labelCounts, labelTag } from "./labels.js";

const TESTS = { eq: "is", ne: "is not", gte: "at least", lte: "at most" };

export class Filter {
  labels = new Set();
  conditions = [];

  get size() {
    return this.labels.size + this.conditions.length;
  }

  /** As the API takes it. Several values that one field "is" are alternatives. */
  get text() {
    const wanted = new Map(this.labels.size ? [["label", { in: [...this.labels] }]] : []);
    for (const { field, test, value } of this.conditions) {
      const tests = wanted.get(field) ?? {};
      const operand = ["eq", "ne"].includes(test) ? [...(tests[test] ?? []), value] : value;
      wanted.set(field, { ...tests, [test]: operand });
    }
    return wanted.size ? JSON.stringify(Object.fromEntries(wanted)) : null;
  }

  add(condition) {
    const { field, test } = condition;
    const bound = (each) => each.field === field && each.test === test && test.endsWith("te");
    this.conditions = [...this.conditions.filter((each) => !bound(each)), condition];
  }
}

export function filterEditor(collection, filter, changed) {
  const chosen = h("div.row");
  const value = h("input", { name: "value", required: true, "aria-label": "Value", size: 9 });
  const update = () => {
    showConditions();
    value.focus();
    changed();
  };
  const showConditions = () =>
    fill(
      chosen,
      filter.conditions.map((each) =>
        removableChip(`${each.field} ${TESTS[each.test]} ${each.value}`, () => {
          filter.conditions = filter.conditions.filter((other) => other !== each);
          update();
        }),
      ),
    );
  const add = (values) => {
    filter.add(Object.fromEntries(values));
    value.value = "";
    update();
  };
  const sizes = collection.model?.grid_mm ? ["area_mm2"] : [];
  showConditions();
  return h(
    "div.filters",
    {},
    labelChips(collection, filter.labels, changed),
    form(
      "form.row",
      add,
      select([...new Set([...collection.fields, ...sizes, "id"])], null, {
        name: "field",
        "aria-label": "Field",
      }),
      select(Object.entries(TESTS), null, { name: "test", "aria-label": "Test" }),
      value,
      h("button", {}, "Add filter"),
    ),
    chosen,
  );
}

/** A button for each label, which puts it into the set `chosen` or takes it out. */
export function labelChips(collection, chosen, changed) {
  const chips = labelCounts(collection).map(([label, size]) => {
    const toggle = ({ currentTarget }) => {
      if (!chosen.delete(label)) chosen.add(label);
      currentTarget.ariaPressed = chosen.has(label);
      changed();
    };
    const content = [labelTag(collection, label), h("span.muted", {}, number(size))];
    return button(content, toggle, { kind: "chip", "aria-pressed": String(chosen.has(label)) });
  });
  return h("div.row.label-chips", { role: "group", "aria-label": "Only these labels" }, chips);
}

export function removableChip(text, remove) {
  const content = [h("span.clipped", {}, text), icon("close")];
  return button(content, remove, { kind: "chip.chosen", "aria-label": `Remove: ${text}` });
}
