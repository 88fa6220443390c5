// Making a query from files, a sample, an image in the PACS or a stored case.
//
// The first three give a `title`, and the form fields that name the image (`origin`) and its `mask`.

import { pngFromBase64 } from "../api.js";
import { zip } from "../files/zip.js";
import { count } from "../format.js";
import { Stack } from "../viewer/stack.js";
import { Query } from "./query.js";

const NAMED_LIKE_A_MASK = /mask|seg|label|roi|tumou?r|lesion|rtstruct/i;

/**
 * Several files are a DICOM series, unless they are two and one is named like a mask. Two that are
 * not have `pairings` too: the ways to take them as an image and its mask.
 */
export async function fromFiles(all) {
  const files = all.map(({ file }) => file).filter(({ name }) => !name.startsWith("."));
  if (files.length === 1) return fromImage(files[0]);
  const pairings =
    files.length === 2 ? files.map((file, at) => fromImage(file, files[1 - at])) : [];
  const named = pairings.filter(({ mask: { mask } }) => NAMED_LIKE_A_MASK.test(mask.name));
  if (named.length === 1) return named[0];
  // Numbered, as files and folders are often named after their patient.
  const image = await zip(files.map((file, place) => ({ path: `${place}`, file })));
  return { title: `Series of ${count(files.length, "file")}`, origin: { image }, pairings };
}

function fromImage(image, mask) {
  return { title: image.name, origin: { image }, mask: mask && { mask } };
}

export function fromSample({ image_png, mask_png, spacing_mm }) {
  const origin = { image: pngFromBase64(image_png), spacing_mm };
  return { title: "Synthetic sample", origin, mask: { mask: pngFromBase64(mask_png) } };
}

export function fromLink(link) {
  const { source, study_uid, series_uid, instance_uid, mask_series_uid, mask_instance_uid } = link;
  const origin = { source, study_uid, series_uid, instance_uid };
  const mask = mask_series_uid && { mask_series_uid, mask_instance_uid };
  return { title: `From ${source}`, origin, mask };
}

export async function openImage(title, origin, signal) {
  return new Query(title, await Stack.decode(origin, signal), { origin });
}

export async function openCase(collection, id, signal) {
  const stack = await Stack.ofCase(collection, id, signal);
  return new Query(`Case ${id}`, stack, { stored: { collection, id } });
}
