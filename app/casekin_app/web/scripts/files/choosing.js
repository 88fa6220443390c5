// Files from a drop or a picker, each as `{ path, file }`.

import { button, fill, h } from "../dom.js";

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

/** While files are dragged over `area`, covers it with the `choices()`: pairs of text and `take`. */
export function offerDropTargets(area, choices) {
  const targets = area.appendChild(h("div.drop-targets"));
  const target = ([text, take]) => acceptDrops(h("p", {}, text), take);
  area.addEventListener("dragenter", ({ dataTransfer }) => {
    if (targets.hasChildNodes() || !dataTransfer.types.includes("Files")) return;
    fill(targets, choices().map(target));
  });
  area.addEventListener("drop", () => fill(targets));
  targets.addEventListener("dragleave", ({ relatedTarget }) => {
    if (!targets.contains(relatedTarget)) fill(targets);
  });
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
