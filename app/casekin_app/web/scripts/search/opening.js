// Making a query from files, a sample, an image in the PACS or a stored case.
//
// The first three give a `title`, and the form fields that name the image (`origin`) and its `mask`.

import { pngFromBase64 } from "../api.js";
import { zip } from "../files/zip.js";
import { count } from "../format.js";
import { Stack } from "../viewer/stack.js";
import { Query } from "./query.js";

const NAMED_LIKE_A_MASK = /mask|seg|label|roi|tumou?r|lesion|rtstruct/i;

/** Several files are a DICOM series, unless they are two and one is named like a mask. */
export async function fromFiles(all) {
  const files = all.filter(({ file }) => !file.name.startsWith("."));
  const masks = files.filter(({ file }) => NAMED_LIKE_A_MASK.test(file.name));
  const mask = files.length === 2 && masks.length === 1 ? masks[0].file : undefined;
  const images = files.map(({ file }) => file).filter((file) => file !== mask);
  if (images.length === 1) {
    return { title: images[0].name, origin: { image: images[0] }, mask: mask && { mask } };
  }
  // Numbered, as files and folders are often named after their patient.
  const image = await zip(images.map((file, place) => ({ path: `${place}`, file })));
  return { title: `Series of ${count(images.length, "file")}`, origin: { image } };
}

export function fromSample({ image_png, mask_png, spacing_mm }) {
  const origin = { image: pngFromBase64(image_png), spacing_mm };
  return { title: "Synthetic sample", origin, mask: { mask: pngFromBase64(mask_png) } };
}

export function fromLink({ source, study_uid, series_uid, instance_uid, mask_series_uid }) {
  const origin = { source, study_uid, series_uid, instance_uid };
  return { title: `From ${source}`, origin, mask: mask_series_uid && { mask_series_uid } };
}

export async function openImage(title, origin, signal) {
  return new Query(title, await Stack.decode(origin, signal), { origin });
}

export async function openCase(collection, id, signal) {
  const stack = await Stack.ofCase(collection, id, signal);
  return new Query(`Case ${id}`, stack, { stored: { collection, id } });
}
