// Handing the user a file.

import { h } from "../dom.js";

export function save(name, content, type) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Excel needs the byte order mark to read it as UTF-8. */
export function saveCsv(name, rows) {
  save(name, `\ufeff${rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("")}`, "text/csv");
}

/**
 * A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. Where it
 * splits lines at semicolons, a cell can start after one of those too.
 */
function cell(text) {
  const inert = text.replace(/(^|[;\t\r\n])(?=[\s"]*[=+\-@])/g, "$1'");
  return `"${inert.replaceAll('"', '""')}"`;
}
