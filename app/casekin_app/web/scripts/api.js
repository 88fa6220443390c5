// Calls to the public HTTP API.

import { currentKey } from "./session.js";
import { pause } from "./timing.js";

const BUSY = 429;
const ATTEMPTS = 5;

/** A refusal, with the fields of the API's problem document. */
export class Problem extends Error {
  constructor({ detail, code, status = 0, choices = [] }) {
    super(detail);
    Object.assign(this, { code, status, choices });
  }

  /** Whether the same request might succeed later. */
  get mayPass() {
    return this.code === "unreachable" || this.status === BUSY || this.status >= 500;
  }
}

export function collectionPath(name, ...parts) {
  return ["/v1/collections", ...[name, ...parts].map(encodeURIComponent)].join("/");
}

/** At most one of `json`, `form` and `body`. In a form, an array repeats its field. */
export async function request(path, { method, query, json, form, body, signal } = {}) {
  const headers = { Authorization: `Bearer ${currentKey()}` };
  if (json) headers["Content-Type"] = "application/json";
  if (body) headers["Content-Type"] = "application/octet-stream";
  const content = json ? JSON.stringify(json) : form ? filled(new FormData(), form) : body;
  const url = query ? `${path}?${filled(new URLSearchParams(), query)}` : path;
  const options = { method: method ?? (content ? "POST" : "GET"), headers, body: content, signal };
  for (let attempt = 1; ; attempt++) {
    const response = await fetch(url, options).catch(unreachable);
    if (response.ok) return response;
    if (response.status !== BUSY || attempt === ATTEMPTS) throw await problemOf(response);
    await pause(1000 * response.headers.get("Retry-After"), signal);
  }
}

export async function call(path, options) {
  return (await request(path, options)).json();
}

export async function fetchBlob(path, options) {
  return (await request(path, options)).blob();
}

export async function allPages(path, options) {
  const items = [];
  let cursor;
  do {
    const page = await call(path, { ...options, query: { cursor } });
    items.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return items;
}

export function pngFromBase64(text) {
  return new Blob([Uint8Array.from(atob(text), (byte) => byte.charCodeAt(0))], {
    type: "image/png",
  });
}

function filled(target, fields) {
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) {
      if (value === undefined || value === null || value === "") continue;
      // A file's own name may be a patient's, and the server goes by content.
      if (value instanceof Blob) target.append(name, value, name);
      else target.append(name, value);
    }
  }
  return target;
}

function unreachable(error) {
  if (error.name === "AbortError") throw error;
  const detail = "The server did not answer. Check that Casekin is running, then try again.";
  throw new Problem({ code: "unreachable", detail });
}

async function problemOf(response) {
  const { status } = response;
  if (response.headers.get("Content-Type") === "application/problem+json") {
    return new Problem(await response.json());
  }
  const detail = `A proxy in front of Casekin answered ${status}. Tell its administrator.`;
  return new Problem({ code: "proxy", status, detail });
}
