// Sending a ZIP in parts, so that its size does not matter and a broken upload can go on.

import { call, collectionPath, request } from "../api.js";
import { crc32 } from "./zip.js";

const PART_BYTES = 8 << 20;

/** Gives the upload's name. `progress` gets the bytes that have arrived. */
export async function upload(collection, archive, { progress, signal }) {
  // A ZIP ends with its members' checksums, so its end tells it from any other.
  const name = `page-${archive.size}-${await crc32(archive.slice(-PART_BYTES))}`;
  const path = collectionPath(collection, "uploads", name);
  const { parts } = await call(path, { signal });
  for (let start = 0, part = 1; start < archive.size; start += PART_BYTES, part++) {
    progress(start);
    const body = archive.slice(start, start + PART_BYTES);
    if (parts[part] !== body.size)
      await request(`${path}/${part}`, { method: "PUT", body, signal });
  }
  return name;
}
