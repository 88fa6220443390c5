// An image's decoded slices. They stay in the browser, so the image is uploaded only once.

import { collectionPath, fetchBlob } from "../api.js";

const ARRAYS = {
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  float: Float32Array,
};

export class Stack {
  #fields;
  #voxels;

  /** `form` names an image as `POST /v1/pixels` takes it. */
  static async decode(form, signal) {
    return Stack.#read(await fetchBlob("/v1/pixels", { form, signal }));
  }

  static async ofCase(collection, id, signal) {
    return Stack.#read(await fetchBlob(collectionPath(collection, "pixels", id), { signal }));
  }

  static async #read(nrrd) {
    let head = "";
    for (let size = 0; !head.includes("\n\n") && size < nrrd.size; ) {
      size = 4 * size + 4096;
      head = await nrrd.slice(0, size).text();
    }
    const end = head.indexOf("\n\n");
    const lines = head.slice(0, end).split("\n").slice(1);
    const fields = Object.fromEntries(lines.map((line) => line.match(/^(.+?):[ =](.*)/).slice(1)));
    return new Stack(fields, nrrd.slice(end + 2));
  }

  constructor({ casekin, ...fields }, voxels) {
    this.#fields = fields;
    this.#voxels = voxels;
    this.notes = JSON.parse(casekin);
    [this.width, this.height] = fields.sizes.split(" ").map(Number);
    this.spacing = Number.parseFloat(fields.spacings) || null;
    /** Whether the file gave it. If not, the user may. */
    this.measured = this.spacing !== null;
    this.hounsfield = fields["sample units"] === "HU";
  }

  async values(slice) {
    return new ARRAYS[this.#fields.type](await this.#bytes(slice).arrayBuffer());
  }

  /** One slice as an NRRD file, which the API reads as it would that slice of the original. */
  file(slice) {
    const spacing = this.spacing ?? "nan";
    const fields = {
      ...this.#fields,
      sizes: `${this.width} ${this.height} 1`,
      spacings: `${spacing} ${spacing} nan`,
    };
    const lines = Object.entries(fields).map(([name, value]) => `${name}: ${value}\n`);
    return new Blob(["NRRD0005\n", ...lines, "\n", this.#bytes(slice)]);
  }

  #bytes(slice) {
    const length = this.#voxels.size / this.notes.slices.length;
    const start = length * this.notes.slices.indexOf(slice);
    return this.#voxels.slice(start, start + length);
  }
}
