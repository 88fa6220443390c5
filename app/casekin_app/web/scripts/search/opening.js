// Making a query from files, a sample, a stored case or an image in the PACS.

import { call, pngFromBase64 } from "../api.js";
import { zip } from "../files/zip.js";
import { count } from "../format.js";
import { Stack } from "../viewer/stack.js";
import { Query } from "./query.js";

const NAMED_LIKE_A_MASK = /mask|seg|label|roi|tumou?r|lesion|rtstruct/i;
const PACS_FIELDS = ["source", "study_uid", "series_uid", "instance_uid"];

export async function openImage(title, origin, signal) {
  return new Query(title, await Stack.decode(origin, signal), { origin });
}

export async function openCase(collection, id, signal) {
  const stack = await Stack.ofCase(collection, id, signal);
  return new Query(`Case ${id}`, stack, { stored: { collection, id } });
}

/** Several files are a DICOM series, unless they are two and one is named like a mask. */
export async function sortFiles(files) {
  const masks = files.filter(({ file }) => NAMED_LIKE_A_MASK.test(file.name));
  const mask = files.length === 2 && masks.length === 1 ? masks[0] : undefined;
  const images = files.filter((each) => each !== mask);
  if (images.length === 1) {
    return { title: images[0].file.name, origin: { image: images[0].file }, mask };
  }
  // Numbered, as a folder is often named after its patient.
  const image = await zip(images.map(({ file }, place) => ({ path: `${place}`, file })));
  return { title: `Series of ${count(images.length, "file")}`, origin: { image } };
}

export function sampleOrigin({ image_png, spacing_mm }) {
  return { image: pngFromBase64(image_png), spacing_mm };
}

export function pacsOrigin(parameters) {
  return Object.fromEntries(PACS_FIELDS.map((name) => [name, parameters[name]]));
}

/** The regions of a mask, placed on the query's image by the server. */
export function traceMask(query, mask, { slice, signal }) {
  return call("/v1/outlines", { form: { ...query.origin, mask, slice }, signal });
}
