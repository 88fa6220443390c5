// Files from a drop or a picker, each as `{ path, file }`.

import { button, h } from "../dom.js";

/** Hands `take` a promise of the files dropped on `target`, and of all those in dropped folders. */
export function acceptDrops(target, take) {
  target.addEventListener("dragover", () => target.classList.add("over"));
  target.addEventListener("dragleave", () => target.classList.remove("over"));
  target.addEventListener("drop", ({ dataTransfer }) => {
    target.classList.remove("over");
    const items = [...dataTransfer.items].filter((item) => item.kind === "file");
    if (items.length) take(Promise.all(items.map(filesOf)).then((found) => found.flat()));
  });
  return target;
}

export function pickerButton(text, take, { folder = false, multiple = true, ...attributes } = {}) {
  const onchange = () => {
    const files = [...picker.files].map((file) => ({
      path: file.webkitRelativePath || file.name,
      file,
    }));
    picker.value = ""; // Or choosing the same file again would go unnoticed.
    if (files.length) take(files);
  };
  const picker = h("input", { type: "file", multiple, webkitdirectory: folder, onchange });
  return button(text, () => picker.click(), attributes);
}

function filesOf(item) {
  const entry = item.webkitGetAsEntry();
  if (entry?.isDirectory) return filesUnder(entry);
  const file = item.getAsFile();
  return [{ path: file.name, file }];
}

async function filesUnder(entry) {
  if (entry.isFile) {
    return [{ path: entry.fullPath.slice(1), file: await new Promise(entry.file.bind(entry)) }];
  }
  const reader = entry.createReader();
  const found = [];
  // A folder is read a hundred entries at a time, until none come.
  for (;;) {
    const entries = await new Promise(reader.readEntries.bind(reader));
    if (!entries.length) return found.flat(2);
    found.push(await Promise.all(entries.map(filesUnder)));
  }
}
