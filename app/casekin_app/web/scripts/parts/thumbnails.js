// Pictures of stored cases. An <img> cannot send a key, so each is fetched as it comes into view.

import { fetchBlob } from "../api.js";
import { h } from "../dom.js";

const KEPT = 500;

const kept = new Map();

export function thumbnail(shown) {
  const picture = h("img", { alt: "" });
  const frame = h("span.thumbnail", {}, picture);
  // An id can be deleted and given to another image, which this tells apart.
  const key = `${shown.links.thumbnail} ${shown.region.mean_intensity}`;
  if (kept.has(key)) {
    picture.src = kept.get(key);
    return frame;
  }
  const watcher = new IntersectionObserver(async (entries) => {
    if (!entries.at(-1).isIntersecting) return;
    watcher.disconnect();
    try {
      picture.src = kept.get(key) ?? keep(key, await fetchBlob(shown.links.thumbnail));
    } catch {
      frame.replaceChildren("No picture");
    }
  });
  watcher.observe(frame);
  return frame;
}

function keep(key, blob) {
  if (kept.size >= KEPT) {
    const [oldest, url] = kept.entries().next().value;
    URL.revokeObjectURL(url);
    kept.delete(oldest);
  }
  if (!kept.has(key)) kept.set(key, URL.createObjectURL(blob));
  return kept.get(key);
}
