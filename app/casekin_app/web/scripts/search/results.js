// Running the search, and showing its warnings, differential and hits.

import { call, collectionPath } from "../api.js";
import { button, fill, h } from "../dom.js";
import { area, extent, number } from "../format.js";
import { caseTile } from "../parts/case_tile.js";
import { attempt, empty, loading, warningNotice } from "../parts/feedback.js";
import { removableChip } from "../parts/filters.js";
import { iconButton } from "../parts/icons.js";
import { fetchThumbnails } from "../parts/thumbnails.js";
import { turns } from "../timing.js";
import { sliceName } from "../viewer/controls.js";
import { compare } from "./compare.js";
import { differentialTable, FIRST_LABELS } from "./differential.js";
import { rankingControls } from "./ranking.js";
import { search } from "./state.js";

const PAGE = 10;
const OPINIONS = { like: "More like", unlike: "Less like" };

export function resultsPanel(context, searchWithCase) {
  const { collection, signal } = context;
  const { query, options } = search;
  const [notices, differential, opinions] = [h("div.stack.tight"), h("div"), h("div.row")];
  const [hits, searched] = [h("div.stack", { tabindex: -1 }), h("p.muted", { role: "status" })];
  const ranking = rankingControls(collection, options, run);
  const answer = h("div.stack", {}, differential, ranking.element, opinions, hits);
  const waiting = h("div.waiting");
  const element = h("section.results", { "aria-label": "Results" }, notices, waiting, answer);
  const nextSearch = turns(signal);
  let wanted = PAGE;

  function update() {
    wanted = PAGE;
    if (query.region) return run();
    nextSearch();
    search.result = null;
    element.ariaBusy = false;
    answer.hidden = true;
    fill(notices);
    fill(waiting, invitation(context.wholeImages));
  }

  async function run() {
    if (!query.region) return;
    const turn = nextSearch();
    element.ariaBusy = true;
    if (answer.hidden) fill(waiting, loading("Searching…"));
    showOpinions();
    const ask = async () => {
      const form = { ...query.fields(collection.name), ...rankingFields(options, wanted) };
      show(await call(collectionPath(collection.name, "search"), { form, signal: turn }));
    };
    await attempt(notices, ask, () => {
      // The last answer was to another question. The controls stay, as one may be the cause.
      search.result = null;
      for (const stale of [waiting, differential, hits]) fill(stale);
      answer.hidden = false;
      return button("Try again", run);
    });
    if (!turn.aborted) element.ariaBusy = false;
  }

  function show(result) {
    search.result = result;
    const examples = result.differential.flatMap(({ nearest }) => nearest ?? []);
    fetchThumbnails(collection, [
      ...result.hits.slice(0, PAGE),
      ...examples.slice(0, FIRST_LABELS),
    ]);
    const focused = element.contains(document.activeElement) && document.activeElement;
    const open = (cases, place) => compare(context, cases, place, searchWithCase);
    fill(searched, description(query, result.query));
    fill(waiting);
    fill(notices, result.warnings.map(warningNotice));
    fill(differential, differentialTable(collection, result.differential, searched, open));
    ranking.offer(result);
    const tiles = result.hits.map((hit, place) =>
      caseTile(
        collection,
        hit,
        () => open(result.hits, place),
        h("span.rank", {}, `${hit.rank}`),
        opinionButtons(hit),
      ),
    );
    fill(
      hits,
      tiles.length
        ? h("ol.tiles.hits", { "aria-label": "Most similar cases" }, tiles)
        : empty("No case is left", "Remove a filter, or let in this patient's own cases."),
      tiles.length === wanted && button("Show more", more, { "data-place": "more" }),
    );
    answer.hidden = false;
    if (focused && !focused.isConnected) refocus(focused.dataset.place);
  }

  function more() {
    wanted += 2 * PAGE;
    run();
  }

  function refocus(place) {
    const same = [...hits.querySelectorAll("[data-place]")].find((b) => b.dataset.place === place);
    (same ?? hits).focus({ preventScroll: true });
  }

  function opinionButtons({ id }) {
    const buttons = Object.entries(OPINIONS).map(([opinion, text]) => {
      const held = options.feedback.get(id) === opinion;
      return iconButton(opinion, `${text} ${id}`, () => think(id, held ? null : opinion), {
        "aria-pressed": String(held),
        "data-place": `${opinion} ${id}`,
        title: `${text} this`,
      });
    });
    return h("span.opinions", {}, buttons);
  }

  function think(id, opinion) {
    if (opinion) options.feedback.set(id, opinion);
    else options.feedback.delete(id);
    if (opinions.contains(document.activeElement)) hits.focus();
    run();
  }

  function showOpinions() {
    const chip = ([id, opinion]) =>
      removableChip(`${OPINIONS[opinion]} ${id}`, () => think(id, null));
    fill(opinions, [...options.feedback].map(chip));
  }

  answer.hidden = true;
  update();
  return { element, update };
}

function invitation(wholeImages) {
  const advice = wholeImages
    ? ["Choose a slice", "This collection holds whole images. Press “Use the whole slice”."]
    : ["Click the lesion", "Casekin outlines it and searches. Correct it with Add and Erase."];
  return empty(...advice);
}

function rankingFields({ emphasis, sortBy, onePerPatient, samePatient, filter, feedback }, k) {
  const judged = (opinion) => [...feedback.keys()].filter((id) => feedback.get(id) === opinion);
  return {
    k,
    emphasis,
    sort_by: sortBy,
    per_patient: Number(onePerPatient),
    include_same_patient: samePatient,
    filter: filter.text,
    like: judged("like"),
    unlike: judged("unlike"),
  };
}

function description({ stack, region: { slices, volume_ml } }, measured) {
  const facts = [`Searched with ${extent(measured)}`, area(measured)];
  if (volume_ml) facts.push(`${number(volume_ml)} ml`);
  if (stack.notes.slices.length > 1) {
    const noun = slices.length > 1 ? "slices" : "slice";
    const names = slices.toSorted((a, b) => a - b).map(sliceName);
    facts.push(`${noun} ${names.join(", ")}`);
  }
  return facts.join(" · ");
}
