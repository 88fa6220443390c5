// Browsing a collection. Pages of cases, and their pictures, come as they are scrolled to.

import { call, collectionPath } from "../api.js";
import { button, fill, h } from "../dom.js";
import { count } from "../format.js";
import { caseTile } from "../parts/case_tile.js";
import { attempt, empty, loading } from "../parts/feedback.js";
import { Filter, filterEditor } from "../parts/filters.js";
import { turns } from "../timing.js";
import { caseDialog } from "./case_dialog.js";

const PAGE = 40;

export function casesView(context) {
  const { signal } = context;
  const filter = new Filter();
  const [bar, grid, tail] = [
    h("div.filter-bar"),
    h("ul.tiles", { tabindex: -1 }),
    h("footer.tail"),
  ];
  const scroller = h("div.sheet", {}, grid, tail);
  const nextListing = turns(signal);
  const records = new Map();
  let { collection } = context;

  function tile(record) {
    const open = () => caseDialog({ ...context, collection }, record, { edited, deleted });
    const element = caseTile(collection, record, open);
    records.set(record.id, { record, element });
    return element;
  }

  /** A new label may move the colours of the others, so every tile is made again. */
  async function recount() {
    collection = await call(collectionPath(collection.name), { signal });
    showFilter();
    fill(
      grid,
      [...records.values()].map(({ record }) => tile(record)),
    );
  }

  async function edited(record) {
    records.set(record.id, { record });
    await recount();
    records.get(record.id).element.querySelector("button").focus();
  }

  async function deleted(isGone) {
    for (const [id, { record }] of records) if (isGone(record)) records.delete(id);
    await recount();
    grid.focus();
  }

  function showFilter() {
    const total = h("h2", {}, count(collection.cases, "case"));
    fill(bar, total, filterEditor(collection, filter, list));
  }

  function list() {
    const turn = nextListing();
    let cursor;
    const watcher = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && more(), {
      root: scroller,
      rootMargin: "200px",
    });
    const fetchPage = async () => {
      watcher.disconnect();
      fill(tail, loading("Loading cases…"));
      const query = { limit: PAGE, cursor, filter: filter.text };
      const page = await call(collectionPath(collection.name, "cases"), { query, signal: turn });
      grid.append(...page.items.map(tile));
      cursor = page.next;
      fill(tail, !records.size && empty("No case passes the filters", "Remove one of them."));
      if (cursor) watcher.observe(tail);
    };
    const more = () => attempt(tail, fetchPage, () => button("Try again", more));
    turn.addEventListener("abort", () => watcher.disconnect());
    records.clear();
    fill(grid);
    more();
  }

  showFilter();
  list();
  return h("div.rows", {}, bar, scroller);
}
