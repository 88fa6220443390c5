// The search in hand. It stays in this tab's memory, so the other views can be visited meanwhile.

import { Filter } from "../parts/filters.js";

export const search = { query: null, collection: null, options: null, result: null };

/** Filters and feedback name one collection's labels and cases, so they do not carry over. */
export function searchIn(collection) {
  if (search.collection === collection) return;
  const options = {
    emphasis: null,
    sortBy: "",
    onePerPatient: true,
    samePatient: false,
    filter: new Filter(),
    /** From a case's id to "like" or "unlike". */
    feedback: new Map(),
  };
  Object.assign(search, { collection, options, result: null });
}

export function searchWith(query) {
  Object.assign(search, { query, result: null });
  search.options.feedback.clear();
}
