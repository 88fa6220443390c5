// The search view: what to start from, or the open image beside its results.

import { address } from "../address.js";
import { call, collectionPath } from "../api.js";
import { button, fill, h } from "../dom.js";
import { offerDropTargets } from "../files/choosing.js";
import { attempt, loading } from "../parts/feedback.js";
import { turns } from "../timing.js";
import { fromFiles, fromLink, fromSample, openCase, openImage } from "./opening.js";
import { resultsPanel } from "./results.js";
import { startPanel } from "./start.js";
import { search, searchIn, searchWith } from "./state.js";
import { workbench } from "./workbench.js";

export async function searchView(context) {
  const { collection, parameters } = context;
  const [wholeImages, linkedCase] = await Promise.all([
    holdsWholeImages(context),
    parameters.case ? openCase(collection.name, parameters.case, context.signal) : null,
  ]);
  const [status, body] = [h("div.opening"), h("div.search-body")];
  const nextOpening = turns(context.signal);
  const nextQuery = turns(context.signal);
  let bench = null;

  function show() {
    const shown = { ...context, wholeImages, signal: nextQuery() };
    bench = null;
    if (!search.query) return fill(body, startPanel(shown, open));
    const { region, stack } = search.query;
    if (wholeImages && !region && stack.notes.slices.length === 1) {
      search.query.useWholeSlice(stack.notes.slice);
    }
    const results = resultsPanel(shown, open.stored);
    bench = workbench(shown, { changed: results.update, close: () => use(null) });
    fill(body, h("div.reading-room", {}, bench.element, results.element));
  }

  function use(query) {
    searchWith(query);
    fill(status);
    show();
    (body.querySelector("canvas") ?? body.querySelector("button")).focus();
  }

  function opening(read, remedies) {
    fill(status, loading("Reading the image…"));
    const work = async () => {
      use(await read(nextOpening()));
      return true;
    };
    const dismiss = button("Dismiss", () => fill(status));
    return attempt(status, work, (error) => [remedies?.(error), dismiss]);
  }

  async function image(given) {
    const { title, origin, mask, pairings = [] } = given;
    const volume = (choice, frame) =>
      button(choice, () => image({ ...given, origin: { ...origin, frame } }));
    const paired = (pair) =>
      button(`Open ${pair.title}, with the other as its mask`, () => image(pair));
    const remedies = ({ code, choices, mayPass }) => {
      if (code === "frame_required") return choices.map(volume);
      return mayPass ? button("Try again", () => image(given)) : pairings.map(paired);
    };
    const opened = await opening((signal) => openImage(title, origin, signal), remedies);
    if (opened && mask) bench.useMask(mask);
  }

  const open = {
    stored: (id) => opening((signal) => openCase(collection.name, id, signal)),
    sample: (sample) => image(fromSample(sample)),
    files(files) {
      fill(status, loading("Reading the image…"));
      return attempt(status, async () => image(await fromFiles(await files)));
    },
  };

  const element = h("div.search", {}, body, status);
  const asMask = async (files) => bench.useMask({ mask: (await files)[0].file });
  offerDropTargets(element, () => [
    ["Drop to open as the image", open.files],
    ...(search.query?.origin ? [["Drop to use as its mask", asMask]] : []),
  ]);

  searchIn(collection.name);
  if (parameters.case || parameters.source) {
    searchWith(linkedCase); // Another patient's image must not stay up if this one fails to open.
    // The address would otherwise go on naming an image after another has been opened.
    history.replaceState(null, "", address("search", { collection: collection.name }));
  }
  if (parameters.source) image(fromLink(parameters)).then(() => search.query || show());
  else show();
  return element;
}

async function holdsWholeImages({ collection, signal }) {
  const path = collectionPath(collection.name, "models");
  const { items } = await call(path, { query: { limit: 1 }, signal });
  return items.some(({ summary, cases }) => 2 * summary.whole_images >= cases);
}
