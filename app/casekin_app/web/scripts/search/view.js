// The search view: what to start from, or the open image beside its results.

import { address } from "../address.js";
import { button, fill, h } from "../dom.js";
import { acceptDrops } from "../files/choosing.js";
import { attempt, loading } from "../parts/feedback.js";
import { turns } from "../timing.js";
import { openCase, openImage, pacsOrigin, sampleOrigin, sortFiles } from "./opening.js";
import { resultsPanel } from "./results.js";
import { startPanel } from "./start.js";
import { search, searchIn, searchWith } from "./state.js";
import { workbench } from "./workbench.js";

export function searchView(context) {
  const { collection, parameters } = context;
  const [status, body] = [h("div.opening"), h("div.search-body")];
  const nextOpening = turns(context.signal);
  const nextQuery = turns(context.signal);
  let bench = null;

  function show() {
    const shown = { ...context, signal: nextQuery() };
    bench = null;
    if (!search.query) return fill(body, startPanel(shown, open));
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
    return attempt(status, work, (error) => [remedies?.(error) ?? [], dismiss].flat());
  }

  async function image(title, origin, mask) {
    const volumes = ({ code, choices }) =>
      code === "frame_required"
        ? choices.map((choice, frame) =>
            button(choice, () => image(title, { ...origin, frame }, mask)),
          )
        : [];
    const opened = await opening((signal) => openImage(title, origin, signal), volumes);
    if (opened && mask) bench.useMask(mask.file);
  }

  const open = {
    stored: (id) => opening((signal) => openCase(collection.name, id, signal)),
    sample: (sample) => image("Synthetic sample", sampleOrigin(sample)),
    files(files) {
      fill(status, loading("Reading the image…"));
      return attempt(status, async () => {
        const { title, origin, mask } = await sortFiles(await files);
        await image(title, origin, mask);
      });
    },
  };

  const targets = h("div.drop-targets");
  const element = h("div.search", {}, body, status, targets);
  element.addEventListener("dragenter", ({ dataTransfer }) => {
    if (targets.hasChildNodes() || !dataTransfer.types.includes("Files")) return;
    const asMask = async (files) => bench.useMask((await files)[0].file);
    fill(
      targets,
      acceptDrops(h("p", {}, "Drop to open as the image"), open.files),
      search.query?.origin && acceptDrops(h("p", {}, "Drop to use as its mask"), asMask),
    );
  });
  element.addEventListener("drop", () => fill(targets));
  targets.addEventListener("dragleave", ({ relatedTarget }) => {
    if (!targets.contains(relatedTarget)) fill(targets);
  });

  searchIn(collection.name);
  if (parameters.case || parameters.source) {
    searchWith(null); // Another patient's image must not stay up if this one fails to open.
    // The address would otherwise go on naming an image after another has been opened.
    history.replaceState(null, "", address("search", { collection: collection.name }));
    const linked = parameters.case
      ? open.stored(parameters.case)
      : image(`From ${parameters.source}`, pacsOrigin(parameters));
    linked.then(() => search.query || show());
  } else show();
  return element;
}
