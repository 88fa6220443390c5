// One stored case: its slices and facts, and relabelling or deleting it.

import { address } from "../address.js";
import { call, collectionPath, request } from "../api.js";
import { button, definitions, field, fill, form, h } from "../dom.js";
import { moment } from "../format.js";
import { regionFacts, viewerLink } from "../parts/case_tile.js";
import { confirmDeletion, openDialog } from "../parts/dialogs.js";
import { attempt, loading, notice } from "../parts/feedback.js";
import { labelTag, NO_LABEL } from "../parts/labels.js";
import { bySlice, pane } from "../viewer/pane.js";
import { Stack } from "../viewer/stack.js";

/** `edited` gets the new record, and `deleted` a test for the records that are gone. */
export function caseDialog({ collection, can, signal }, record, { edited, deleted }) {
  const { id, patient } = record;
  const picture = h("div.side", {}, loading("Loading the case…"));
  const status = h("div");

  const relabel = (values) =>
    attempt(status, async () => {
      const json = { label: values.get("label").trim() || null };
      const changed = await call(record.links.case, { method: "PATCH", json });
      dialog.close();
      await edited(changed);
    });
  const deletion = (text, consequence, path, isGone) => {
    const destroy = async () => {
      await request(path, { method: "DELETE" });
      dialog.close();
      await deleted(isGone);
    };
    const ask = () => confirmDeletion(`${text}?`, consequence, dialog.signal, destroy);
    return button(text, ask, { kind: "danger" });
  };
  const deletions = [
    deletion(
      "Delete the case",
      `Case ${id} and its pixels go.`,
      record.links.case,
      (each) => each.id === id,
    ),
    patient &&
      deletion(
        "Delete the patient",
        "All of their cases go, with the collection's reports and the models fitted on them.",
        collectionPath(collection.name, "patients", patient),
        (each) => each.patient === patient,
      ),
  ];

  const href = address("search", { collection: collection.name, case: id });
  const facts = h(
    "div.stack.facts",
    {},
    record.problem && notice("warning", `Set aside, so no search finds it. ${record.problem}`),
    h("div.row", {}, h("a.button.primary", { href }, "Find similar cases"), viewerLink(record)),
    can("write") ? labelForm(collection, record, relabel) : labelTag(collection, record.label),
    status,
    factList(record),
    can("write") && h("div.row", {}, deletions),
  );
  const body = h("div.comparison.single", {}, picture, facts);
  const dialog = openDialog("dialog.large.narrow", `Case ${id}`, signal, { body });
  attempt(picture, async () => {
    const stack = await Stack.ofCase(collection.name, id, dialog.signal);
    fill(picture, pane(stack, `Case ${id}`, bySlice(stack.notes.region)).element);
  });
}

function labelForm({ labels }, { label }, submit) {
  const known = Object.keys(labels).map((value) => h("option", { value }));
  const input = h("input", {
    name: "label",
    value: label,
    list: "known-labels",
    placeholder: NO_LABEL,
    autocomplete: "off",
  });
  return form(
    "form.row.relabel",
    submit,
    field("Label", input),
    h("datalist", { id: "known-labels" }, known),
    h("button", {}, "Save"),
  );
}

function factList({ region, patient, metadata, created_at }) {
  const own = { ...regionFacts(region), Patient: patient, Added: moment(created_at) };
  const known = Object.entries(own).filter(([, value]) => value);
  return definitions([...known, ...Object.entries(metadata)]);
}
