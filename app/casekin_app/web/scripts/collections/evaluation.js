// Scoring recipes on a collection, and reading the report.

import { call, collectionPath, request } from "../api.js";
import { button, checkbox, field, fill, form, h, select } from "../dom.js";
import { save } from "../files/saving.js";
import { attempt, empty, notice } from "../parts/feedback.js";
import { jobBoard } from "../parts/jobs.js";

export async function evaluationView(context) {
  const { collection, can, signal } = context;
  const board = jobBoard(context, "evaluate", {
    outcome: (job, turn) => outcome(collection, job, turn),
    summary: () => "Report",
  });
  const [{ recipes }, [latest]] = await Promise.all([
    call("/v1/recipes", { signal }),
    board.list(),
  ]);
  const run = (json) => {
    board.release();
    attempt(board.panel, async () => {
      if (!json.recipes.length)
        return fill(board.panel, notice("error", "Choose a recipe to score."));
      board.show((await call(collectionPath(collection.name, "evaluations"), { json })).id);
    });
  };
  const advice = "An evaluation searches with held-out patients and scores what comes back.";
  if (latest) board.show(latest.id);
  else fill(board.panel, empty("How well does it work on these cases?", advice));
  return h(
    "div.columns",
    {},
    h(
      "div.sidebar",
      {},
      can("write") && designForm(collection, recipes, run),
      h("h2", {}, "Earlier evaluations"),
      board.history,
    ),
    h("div.sheet.report", {}, board.panel),
  );
}

function designForm({ recipe: own, fields, patients }, builtIn, run) {
  const recipes = [own, ...builtIn.filter(({ name }) => name !== own.name)];
  const submit = (values) =>
    run({
      recipes: values.getAll("recipe").map((name) => (name === own.name ? own : name)),
      fold_field: values.get("fold_field") || null,
      group_by: values.get("group_by"),
      label_field: values.get("label_field") || null,
      checks: values.has("checks"),
    });
  const choices = recipes.map(({ name, summary }) => {
    const choice = checkbox(name, { name: "recipe", value: name, checked: name === own.name });
    return Object.assign(choice, { title: summary ?? "" });
  });
  const among = (name, first, chosen) => select([...first, ...fields], chosen, { name });
  return form(
    "form.stack",
    submit,
    h("fieldset.recipes", {}, h("legend", {}, h("h2", {}, "Recipes")), choices),
    h(
      "div.stack.tight.mapping",
      {},
      field("Score", among("label_field", [["", "the label"]])),
      field("Folds", among("fold_field", [["", "make five"]])),
      field("Never split", among("group_by", ["patient", "case"], "patient")),
    ),
    !patients &&
      h("p.muted", {}, "No case has a patient. If each is another person's, never split a case."),
    checkbox(
      "Check for chance and shortcuts",
      { name: "checks", checked: true },
      "Takes about three times as long.",
    ),
    h("button.primary", {}, "Run the evaluation"),
  );
}

async function outcome(collection, job, signal) {
  if (job.state === "cancelled") return notice("note", "The evaluation was cancelled.");
  if (job.state === "failed") return job.errors.map(({ message }) => notice("error", message));
  const report = await (await request(`/v1/jobs/${job.id}/report`, { signal })).text();
  const name = `${collection.name}-evaluation-${job.created_at.slice(0, 10)}`;
  const scores = JSON.stringify(job.result, null, 2);
  // The frame runs no script, and its own policy allows the report's inline styles.
  const onload = ({ target: { contentDocument } }) => {
    Object.assign(contentDocument.documentElement, { lang: "en", innerHTML: report });
  };
  return [
    h(
      "div.row",
      {},
      h("h2.grow", {}, "Report"),
      button("Download the report", () => save(`${name}.html`, report, "text/html")),
      button("Download the scores", () => save(`${name}.json`, scores, "application/json")),
    ),
    h("iframe", { title: "Report", sandbox: "allow-same-origin", src: "/report-frame", onload }),
  ];
}
