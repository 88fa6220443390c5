// The page's own addresses. They follow the #, so that no id in them reaches a server's log.

export function address(view, parameters = {}) {
  const query = new URLSearchParams(parameters).toString();
  return `#/${view}${query && `?${query}`}`;
}

export function readAddress() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  return { view, parameters: Object.fromEntries(new URLSearchParams(query)) };
}

export function go(view, parameters) {
  location.hash = address(view, parameters);
}

/** Builds the present view again, from what the server has now. */
export function refresh() {
  dispatchEvent(new HashChangeEvent("hashchange"));
}
