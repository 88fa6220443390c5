// Where the browser keeps its API key.

const KEY = "casekin.key";

export function currentKey() {
  return sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
}

/** Only a key that is remembered outlasts the tab, and so signs in a link from a PACS viewer. */
export function keepKey(key, { remember }) {
  forgetKey();
  (remember ? localStorage : sessionStorage).setItem(KEY, key);
}

export function forgetKey() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

/** Signs in from the link that the server prints, and takes the key out of the address bar. */
export function takeKeyFromLink() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (!key) return;
  keepKey(key, { remember: true });
  history.replaceState(null, "", location.pathname);
}
