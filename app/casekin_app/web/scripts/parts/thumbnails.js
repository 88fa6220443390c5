// Small pictures of stored cases. Those that come into view together are fetched in one call.

import { call, collectionPath } from "../api.js";
import { h } from "../dom.js";

const KEPT = 500;
const MOST_IN_A_CALL = 32;

/** Promises of the pictures' addresses. They give nothing for one that could not be had. */
const kept = new Map();
/** From an empty frame to its collection and case. */
const waiting = new WeakMap();

const watcher = new IntersectionObserver((entries) => {
  const frames = new Set(entries.filter((each) => each.isIntersecting).map((each) => each.target));
  const byCollection = Map.groupBy(frames, (frame) => waiting.get(frame).collection.name);
  for (const group of byCollection.values()) {
    const wanted = group.map((frame) => waiting.get(frame));
    fetchThumbnails(
      wanted[0].collection,
      wanted.map(({ shown }) => shown),
    );
    for (const [place, { shown }] of wanted.entries()) show(group[place], shown);
  }
});

export function thumbnail(collection, shown) {
  const frame = h("span.thumbnail", {}, h("img", { alt: "" }));
  if (kept.has(keyOf(shown))) show(frame, shown);
  else {
    waiting.set(frame, { collection, shown });
    watcher.observe(frame);
  }
  return frame;
}

/** For cases that are about to be in view, this saves waiting until the page has been laid out. */
export function fetchThumbnails(collection, cases) {
  const lacking = new Map(cases.map((each) => [keyOf(each), each.id]));
  for (const key of lacking.keys()) if (kept.has(key)) lacking.delete(key);
  for (const rest = [...lacking]; rest.length; ) {
    const some = rest.splice(0, MOST_IN_A_CALL);
    const json = { ids: some.map(([, id]) => id) };
    const reply = call(collectionPath(collection.name, "thumbnails"), { json });
    const items = reply.then((page) => page.items).catch(() => []);
    for (const [key, id] of some) kept.set(key, addressOf(items, key, id));
  }
}

async function addressOf(items, key, id) {
  const found = (await items).find((each) => each.id === id);
  if (!found) kept.delete(key);
  if (kept.size > KEPT) kept.delete(kept.keys().next().value);
  return found && `data:image/jpeg;base64,${found.jpeg}`;
}

async function show(frame, shown) {
  watcher.unobserve(frame);
  const address = await kept.get(keyOf(shown));
  if (address) frame.firstChild.src = address;
  else frame.replaceChildren("No picture");
}

/** An id can be deleted and given to another image, which this tells apart. */
function keyOf({ links, region }) {
  return `${links.thumbnail} ${region.mean_intensity}`;
}
