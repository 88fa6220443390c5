// Files as one uncompressed ZIP, to PKWARE's APPNOTE 6.3. The result refers to the files where they
// are, so a folder of any size costs next to no memory.

const ZIP64_VERSION = 45;
const UTF8_NAMES = 0x800;
const DATE_1980 = 0x21;
const SEE_ZIP64 = 0xffffffff;

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let value = byte;
  for (let bit = 0; bit < 8; bit++) value = (value >>> 1) ^ (value & 1 ? 0xedb88320 : 0);
  return value;
});
const CHUNK_BYTES = 4 << 20;

export async function crc32(blob) {
  let crc = -1;
  for (let start = 0; start < blob.size; start += CHUNK_BYTES) {
    const bytes = new Uint8Array(await blob.slice(start, start + CHUNK_BYTES).arrayBuffer());
    for (let at = 0; at < bytes.length; at++)
      crc = (crc >>> 8) ^ CRC_TABLE[(crc ^ bytes[at]) & 255];
  }
  return ~crc >>> 0;
}

/** `files` are `{ path, file }`. The same files give the same bytes, so an upload can resume. */
export async function zip(files, progress) {
  const [members, directory] = [[], []];
  let offset = 0;
  for (const [done, { path, file }] of files.toSorted(byPath).entries()) {
    progress?.(done);
    const name = new TextEncoder().encode(path);
    const shared = [
      shorts(ZIP64_VERSION, UTF8_NAMES, 0, 0, DATE_1980),
      ints(await crc32(file), SEE_ZIP64, SEE_ZIP64),
      shorts(name.length),
    ];
    const sizes = longs(file.size, file.size);
    const local = joined(ints(0x04034b50), ...shared, shorts(20), name, shorts(1, 16), sizes);
    members.push(local, file);
    directory.push(
      joined(ints(0x02014b50), shorts(ZIP64_VERSION), ...shared, shorts(28, 0, 0, 0)),
      joined(ints(0, SEE_ZIP64), name, shorts(1, 24), sizes, longs(offset)),
    );
    offset += local.length + file.size;
  }
  const listing = new Blob(directory);
  return new Blob([...members, listing, ending(files.length, listing.size, offset)]);
}

function ending(entries, size, start) {
  const record = [ints(0x06064b50), longs(44), shorts(ZIP64_VERSION, ZIP64_VERSION), ints(0, 0)];
  const locator = [ints(0x07064b50, 0), longs(start + size), ints(1)];
  const classic = [ints(0x06054b50), shorts(0, 0, 0xffff, 0xffff), ints(SEE_ZIP64, SEE_ZIP64)];
  return joined(...record, longs(entries, entries, size, start), ...locator, ...classic, shorts(0));
}

function byPath(a, b) {
  return a.path < b.path ? -1 : 1;
}

function littleEndian(width) {
  const bytes = (value) => Array.from({ length: width }, (_, at) => (value / 256 ** at) % 256);
  return (...values) => values.flatMap(bytes);
}

const [shorts, ints, longs] = [2, 4, 8].map(littleEndian);

function joined(...parts) {
  return Uint8Array.from(parts.flatMap((part) => [...part]));
}
