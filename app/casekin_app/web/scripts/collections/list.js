// Every collection that the key may use, and making a new one.

import { address, go, refresh } from "../address.js";
import { call, collectionPath, request } from "../api.js";
import { button, checkbox, field, fill, form, h, select } from "../dom.js";
import { count, number } from "../format.js";
import { confirmDeletion } from "../parts/dialogs.js";
import { attempt, empty, loading } from "../parts/feedback.js";
import { labelCounts, labelTag } from "../parts/labels.js";

const SHOWN_LABELS = 8;
const INDEPENDENT = "Cases without a patient id are all of different people";

export async function listView(context) {
  const { collections, can, signal } = context;
  const advice = can("write")
    ? "A collection holds the cases that are searched together. Name one, then add its cases."
    : "This key has no collection to search. Ask the administrator for one.";
  const cards = collections.length
    ? h(
        "ul.collections",
        {},
        collections.map((each) => card(context, each)),
      )
    : empty("No collections yet", advice);
  const creation = can("write") && creationForm(await call("/v1/recipes", { signal }));
  return h(
    "div.columns",
    {},
    creation && h("div.sidebar", {}, creation),
    h("div.sheet", {}, cards),
  );
}

function card({ can, signal }, collection) {
  const { name, cases, searchable, patients, recipe, model } = collection;
  const status = h("div");
  const link = (view, text) => h("a.button", { href: address(view, { collection: name }) }, text);
  const facts = [
    count(cases, "case"),
    searchable < cases && `${number(searchable)} searchable`,
    patients > 0 && count(patients, "patient"),
    `recipe ${recipe.name}`,
    model && `model ${model.version}`,
  ];
  const counts = labelCounts(collection);
  const labels = counts
    .slice(0, SHOWN_LABELS)
    .map(([label, size]) =>
      h("span.inline", {}, labelTag(collection, label), h("span.muted", {}, number(size))),
    );
  const onchange = ({ target }) => {
    const json = { independent_cases: target.checked };
    const undo = () => {
      target.checked = !target.checked;
    };
    attempt(status, () => request(collectionPath(name), { method: "PATCH", json }), undo);
  };
  const consequence = `Its ${count(cases, "case")}, models and reports go with it.`;
  const remove = () =>
    confirmDeletion(`Delete the collection ${name}?`, consequence, signal, async () => {
      await request(collectionPath(name), { method: "DELETE" });
      history.replaceState(null, "", address("collections"));
      refresh();
    });
  return h(
    "li.card.stack.tight",
    {},
    h(
      "div.row",
      {},
      h("h2.grow.clipped", {}, name),
      can("search") && cases > 0 && [link("search", "Search"), link("cases", "Browse")],
      can("write") && link("add", "Add cases"),
      can("admin") && button("Delete", remove, { kind: "quiet", "aria-label": `Delete ${name}` }),
    ),
    h("p.muted", {}, facts.filter(Boolean).join(" · ")),
    h(
      "div.row.wide",
      {},
      labels,
      counts.length > SHOWN_LABELS &&
        h("span.muted", {}, `and ${counts.length - SHOWN_LABELS} more`),
    ),
    can("write") && checkbox(INDEPENDENT, { checked: collection.independent_cases, onchange }),
    status,
  );
}

function creationForm({ recipes }) {
  const [status, summary] = [h("div"), h("span")];
  const explain = () => fill(summary, recipes.find(({ name }) => name === choice.value).summary);
  const names = recipes.map(({ name }) => name);
  const choice = select(names, "default", { name: "recipe", onchange: explain });
  explain();
  const create = (values) =>
    attempt(status, async () => {
      fill(status, loading("Creating it. The first use of the encoder downloads it…"));
      const { name } = await call("/v1/collections", { json: Object.fromEntries(values) });
      go("add", { collection: name });
    });
  const name = h("input", {
    name: "name",
    required: true,
    maxlength: 64,
    pattern: "[A-Za-z0-9][A-Za-z0-9_.\\-]*",
    autocomplete: "off",
  });
  return form(
    "form.stack",
    create,
    h("h2", {}, "New collection"),
    field("Name", name, "Letters, digits, dots and dashes, such as liver-lesions."),
    field("Recipe", choice, summary),
    h("button.primary", {}, "Create"),
    status,
  );
}
