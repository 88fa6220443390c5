// The shell: signing in, the navigation, and showing the view that the address names.

import { address, go, readAddress, refresh } from "./address.js";
import { call } from "./api.js";
import { addingView } from "./collections/adding.js";
import { casesView } from "./collections/cases.js";
import { emptyView } from "./collections/empty.js";
import { evaluationView } from "./collections/evaluation.js";
import { listView } from "./collections/list.js";
import { mapView } from "./collections/map.js";
import { button, fill, h, select } from "./dom.js";
import { empty, loading, messageOf } from "./parts/feedback.js";
import { searchView } from "./search/view.js";
import { currentKey, forgetKey, takeKeyFromLink } from "./session.js";
import { signInView } from "./sign_in.js";
import { turns } from "./timing.js";

const VIEWS = {
  search: { title: "Search", build: searchView, scope: "search", needs: "searchable" },
  cases: { title: "Cases", build: casesView, scope: "search", needs: "cases" },
  map: { title: "Map", build: mapView, scope: "search", needs: "searchable" },
  add: { title: "Add cases", build: addingView, scope: "write" },
  evaluation: { title: "Evaluation", build: evaluationView, needs: "searchable" },
  collections: { title: "Collections", build: listView },
};
const LAST_COLLECTION = "casekin.collection";

const main = document.querySelector("main");
const navigation = document.querySelector("nav");
const signOut = document.querySelector("#sign-out");
const nextVisit = turns();

takeKeyFromLink();
// Each key gets a new page, so that nobody is shown the image that the last user had open.
const signedInWith = currentKey();
let access;

async function show(event) {
  takeKeyFromLink();
  if (event && currentKey() !== signedInWith) return location.reload();
  const signal = nextVisit();
  const switching = document.activeElement.matches("nav select");
  signOut.hidden = !currentKey();
  if (!currentKey()) return askForKey();
  fill(main, loading("Loading…"));
  try {
    access ??= await call("/v1/me", { signal });
    const { items } = await call("/v1/collections", { signal });
    const view = await build(items, signal);
    if (signal.aborted) return;
    fill(main, view);
    if (event) (switching ? navigation.querySelector("select") : main).focus();
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 401) return askForKey(error);
    fill(
      main,
      empty("This view could not be opened", messageOf(error), button("Try again", refresh)),
    );
  }
}

async function build(collections, signal) {
  const can = (scope) => access.scopes.includes(scope) || access.scopes.includes("admin");
  const { view, parameters } = readAddress();
  const named = (name) => collections.find((each) => each.name === name);
  const collection = parameters.collection
    ? named(parameters.collection)
    : (named(localStorage.getItem(LAST_COLLECTION)) ?? collections[0]);
  const offered = Object.entries(VIEWS).filter(
    ([name, { scope }]) => (collection || name === "collections") && (!scope || can(scope)),
  );
  const [name, chosen] = offered.find(([each]) => each === view) ?? offered[0];
  fill(
    navigation,
    collection && switcher(collections, collection, name),
    offered.map(([each, { title }]) => {
      const href = address(each, collection && { collection: collection.name });
      return h("a", { href, "aria-current": each === name && "page" }, title);
    }),
  );
  document.title = `${chosen.title} · Casekin`;
  if (parameters.collection && !collection) {
    const advice = "It may have been deleted, or this key may not be for it.";
    const others = h("a.button", { href: address("collections") }, "See the collections");
    return empty(`There is no collection “${parameters.collection}”`, advice, others);
  }
  if (collection) localStorage.setItem(LAST_COLLECTION, collection.name);
  const context = { collection, collections, parameters, can, signal };
  const lacking = chosen.needs && !collection[chosen.needs];
  const content = await (lacking ? emptyView(context, chosen.needs) : chosen.build(context));
  return [h("h1.unseen", {}, chosen.title), content];
}

function switcher(collections, current, view) {
  const names = collections.map((each) => each.name);
  const onchange = ({ target }) =>
    go(view, { ...readAddress().parameters, collection: target.value });
  return select(names, current.name, { "aria-label": "Collection", onchange });
}

function askForKey(refusal) {
  forgetKey();
  signOut.hidden = true;
  fill(navigation);
  fill(main, signInView(refusal)).querySelector("input").focus();
}

signOut.addEventListener("click", () => {
  forgetKey();
  location.replace("/");
});
addEventListener("storage", () => currentKey() === signedInWith || location.reload());
addEventListener("hashchange", show);
// A file that misses its target must not replace the page.
for (const kind of ["dragover", "drop"]) addEventListener(kind, (event) => event.preventDefault());
show();
