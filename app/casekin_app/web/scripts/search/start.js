// What a search can start from: the user's own files, a stored case or a sample.

import { address } from "../address.js";
import { call, collectionPath } from "../api.js";
import { button, fill, h } from "../dom.js";
import { pickerButton } from "../files/choosing.js";
import { count } from "../format.js";
import { caseTile } from "../parts/case_tile.js";
import { attempt, loading } from "../parts/feedback.js";
import { icon } from "../parts/icons.js";
import { labelTag } from "../parts/labels.js";

const OFFERED = 6;

export function startPanel({ collection, signal }, open) {
  const offers = h("div.offers", {}, loading("Loading examples…"));
  attempt(offers, async () => {
    const [cases, { items: samples }] = await Promise.all([
      someCases(collection, signal),
      call("/v1/samples", { signal }),
    ]);
    const all = h("a", { href: address("cases", { collection: collection.name }) }, "Browse all");
    const stored = cases.map((each) => caseTile(collection, each, () => open.stored(each.id)));
    const drawn = samples.map((each) => sampleTile(collection, each, () => open.sample(each)));
    const sections = [
      offer("Or start from a stored case", all, stored),
      offer("Or try a synthetic sample", h("span.muted", {}, "Drawn from formulas"), drawn),
    ];
    const synthetic = samples.some(({ label }) => label in collection.labels);
    fill(offers, synthetic ? sections.reverse() : sections);
  });
  const among = `${count(collection.searchable, "case")} in ${collection.name}`;
  return h(
    "div.start",
    {},
    h(
      "div.drop-zone",
      {},
      icon("upload"),
      h("h2", {}, "Drop an image here"),
      h("p", {}, `Then mark the lesion, to find the most similar of the ${among}.`),
      h(
        "div.row",
        {},
        pickerButton("Choose files", open.files, { kind: "primary" }),
        pickerButton("Choose a DICOM folder", open.files, { folder: true }),
      ),
      h("p.muted", {}, "DICOM, NIfTI, NRRD, PNG, JPEG or TIFF. The server does not keep it."),
    ),
    offers,
  );
}

/** A few of each label, each from another patient. */
async function someCases({ name, labels }, signal) {
  const filters = Object.keys(labels).map((label) => JSON.stringify({ label }));
  const asked = filters.length ? filters.slice(0, OFFERED) : [null];
  const some = async (filter) => {
    const query = { filter, limit: 24 };
    const { items } = await call(collectionPath(name, "cases"), { query, signal });
    const byPatient = Map.groupBy(items, ({ patient, id }) => patient ?? id);
    const firsts = [...byPatient.values()].map(([first]) => first);
    return firsts.slice(0, Math.ceil(OFFERED / asked.length));
  };
  return (await Promise.all(asked.map(some))).flat().slice(0, OFFERED);
}

function offer(title, aside, tiles) {
  const heading = h("div.row.spread", {}, h("h2", {}, title), aside);
  return h("section.stack.tight", { "aria-label": title }, heading, h("ul.tiles", {}, tiles));
}

function sampleTile(collection, sample, open) {
  const picture = h("img", { alt: "", src: `data:image/png;base64,${sample.image_png}` });
  const caption = h("span.caption", {}, labelTag(collection, sample.label));
  return h(
    "li.tile",
    {},
    button([h("span.thumbnail", {}, picture), caption], open, { kind: "face" }),
  );
}
