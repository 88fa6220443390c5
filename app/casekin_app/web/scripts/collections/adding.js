// Adding a ZIP or a folder to a collection, and what became of its rows.

import { address } from "../address.js";
import { allPages, call, collectionPath } from "../api.js";
import { button, checkbox, field, fill, h, table } from "../dom.js";
import { acceptDrops, pickerButton } from "../files/choosing.js";
import { saveCsv } from "../files/saving.js";
import { upload } from "../files/uploading.js";
import { zip } from "../files/zip.js";
import { capitalised, count, number } from "../format.js";
import { attempt, notice } from "../parts/feedback.js";
import { icon } from "../parts/icons.js";
import { jobBoard, progressBar } from "../parts/jobs.js";

const COLUMNS = ["image", "mask", "id", "label", "patient", "spacing_mm"];
const COUNTS = ["added", "unchanged", "waiting", "skipped", "failed"];
const SHOWN_REMARKS = 200;
const MEGABYTE = 1e6;

/** By collection. An upload goes on while other views are visited. */
const uploads = new Map();

export async function addingView(context) {
  const { collection, signal } = context;
  const board = jobBoard(context, "ingest", {
    outcome: (job, turn) => outcome(collection, job, turn),
    summary: (job) => tally(job) || "Nothing to add",
  });
  const options = optionsForm();
  const again = button("Send the same files again", () => add(last), { hidden: true });
  let last;

  function add(files) {
    last = files;
    if (!uploads.has(collection.name)) watch(send(collection.name, files, batchFields(options)));
  }

  function watch({ element, job }) {
    board.release();
    fill(board.panel, element);
    again.hidden = true;
    attempt(board.panel, async () => {
      const sent = await job.finally(() => {
        again.hidden = !last;
      });
      if (sent) board.show(sent.id);
      else fill(board.panel, notice("note", "Stopped. Send the same files to go on from there."));
    });
  }

  const zone = h(
    "div.drop-zone",
    {},
    icon("upload"),
    h("h2", {}, `Drop a ZIP or a folder to add to ${collection.name}`),
    h(
      "p.muted",
      {},
      "With a manifest (CSV or XLSX) that lists image, mask, label and patient; or a folder for " +
        "each label, with x_mask.png beside x.png; or DICOM with its SEG or RTSTRUCT.",
    ),
    h(
      "div.row",
      {},
      pickerButton("Choose a ZIP or files", add, { kind: "primary" }),
      pickerButton("Choose a folder", add, { folder: true }),
      again,
    ),
  );
  const [latest] = await board.list();
  signal.throwIfAborted();
  if (uploads.has(collection.name)) watch(uploads.get(collection.name));
  else if (latest) board.show(latest.id);
  return h(
    "div.columns",
    {},
    h("div.sidebar", {}, options, h("h2", {}, "Earlier uploads"), board.history),
    h("div.sheet.stack", {}, acceptDrops(zone, add), board.panel),
  );
}

/** Its `job` is a promise of the ingest job, or of null if the user stopped it. */
function send(collection, files, fields) {
  const stopping = new AbortController();
  const { signal } = stopping;
  const progress = progressBar(button("Stop", () => stopping.abort()));
  const work = async () => {
    progress.update("Listing the files");
    const archive = await archiveOf(await files, (done, total) => {
      signal.throwIfAborted();
      progress.update("Packing", done, total, "files");
    });
    const sent = (bytes) =>
      progress.update("Uploading", bytes / MEGABYTE, archive.size / MEGABYTE, "MB");
    const name = await upload(collection, archive, { progress: sent, signal });
    progress.update("Checking the archive");
    return call(collectionPath(collection, "batches"), { form: { upload: name, ...fields } });
  };
  const warn = (event) => event.preventDefault();
  addEventListener("beforeunload", warn);
  const job = work()
    .catch((error) => (signal.aborted ? null : Promise.reject(error)))
    .finally(() => {
      uploads.delete(collection);
      removeEventListener("beforeunload", warn);
    });
  uploads.set(collection, { element: progress.element, job });
  return uploads.get(collection);
}

function archiveOf(files, progress) {
  if (files.length === 1 && /\.zip$/i.test(files[0].path)) return files[0].file;
  return zip(files, (done) => progress(done, files.length));
}

function optionsForm() {
  const input = (name) => h("input", { name, autocomplete: "off" });
  return h(
    "form.stack",
    { "aria-label": "Options", onsubmit: (event) => event.preventDefault() },
    h("h2", {}, "Options"),
    checkbox("Dry run", { name: "dry_run" }, "Read everything and store nothing."),
    h(
      "details",
      {},
      h("summary", {}, "The manifest has other names"),
      h(
        "div.stack.tight.mapping",
        {},
        h("p.muted", {}, "Give the manifest's own heading for each column that differs."),
        COLUMNS.map((name) => field(name, input(name))),
        field("Its file name", input("manifest")),
      ),
    ),
  );
}

function batchFields(options) {
  const values = new FormData(options);
  const mapped = COLUMNS.map((name) => [name, values.get(name).trim()]).filter(([, its]) => its);
  return {
    dry_run: values.has("dry_run"),
    manifest: values.get("manifest").trim(),
    columns: JSON.stringify(Object.fromEntries(mapped)),
  };
}

function tally({ counts }) {
  const found = COUNTS.filter((name) => counts[name]);
  return found.map((name) => `${number(counts[name])} ${name}`).join(", ");
}

async function outcome(collection, job, signal) {
  const remarks = await allPages(`/v1/jobs/${job.id}/remarks`, { signal });
  const rows = remarks
    .toSorted((a, b) => (b.outcome === "failed") - (a.outcome === "failed"))
    .map(({ item, outcome, code, message }) => [item, outcome, code, message]);
  const download = () =>
    saveCsv(`${collection.name}-rows.csv`, [["item", "outcome", "code", "message"], ...rows]);
  const shown = rows
    .slice(0, SHOWN_REMARKS)
    .map(([item, result, , message]) => [
      item,
      h(`span.${result}`, {}, capitalised(result)),
      message,
    ]);
  const heading = `${count(rows.length, "row")} to look at`;
  return [
    verdict(collection, job),
    rows.length > 0 && [
      h("div.row.spread", {}, h("h2", {}, heading), button("Download as CSV", download)),
      table("table.remarks", ["Row or file", "Outcome", "Reason"], shown),
    ],
    rows.length > shown.length &&
      h("p.muted", {}, `The first ${shown.length}. The CSV has them all.`),
  ];
}

function verdict(collection, job) {
  const counts = tally(job) || "nothing to add";
  if (job.state !== "succeeded")
    return notice(
      "error",
      `The job ${job.state === "failed" ? "failed" : "was cancelled"}: ${counts}.`,
    );
  if (job.result.dry_run)
    return notice("note", `A dry run, so nothing was stored. It would be: ${counts}.`);
  const link = (view, text) =>
    h("a.button", { href: address(view, { collection: collection.name }) }, text);
  const next = (job.counts.added || job.counts.unchanged) && [
    link("search", "Search"),
    link("cases", "Browse"),
  ];
  return notice(job.counts.failed ? "warning" : "note", `Finished: ${counts}.`, next);
}
