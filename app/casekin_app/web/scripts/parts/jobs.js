// Following a job, and the list of a collection's earlier ones.

import { call, collectionPath } from "../api.js";
import { button, fill, h } from "../dom.js";
import { capitalised, moment, number } from "../format.js";
import { pause, turns } from "../timing.js";
import { attempt, loading } from "./feedback.js";

const POLL_MILLISECONDS = 400;

export function progressBar(...actions) {
  const [stage, tally] = [h("span", { role: "status" }), h("span.muted.grow")];
  const bar = h("progress", { "aria-label": "Progress" });
  return {
    element: h("div.stack.tight", {}, h("div.row", {}, stage, tally, actions), bar),
    update(text, done, total, unit = "") {
      if (stage.textContent !== text) fill(stage, text);
      fill(tally, total > 0 && `${number(done)} of ${number(total)} ${unit}`);
      if (total > 0 && done > 0) bar.value = done / total;
      else bar.removeAttribute("value");
    },
  };
}

/**
 * A collection's jobs of one `kind`: `history` lists them and `panel` shows the chosen one, with
 * what `outcome(job, signal)` makes of it once it is over.
 */
export function jobBoard({ collection, can, signal }, kind, { outcome, summary }) {
  const [history, panel] = [h("ul.history"), h("div.stack.job")];
  const nextJob = turns(signal);
  let shown;

  async function list() {
    const query = { kind, limit: 8 };
    const { items } = await call(collectionPath(collection.name, "jobs"), { query, signal });
    const entry = (job) => {
      const state = isOpen(job) ? "Under way" : capitalised(job.state);
      const words = job.state === "succeeded" ? summary(job) : state;
      const content = [moment(job.created_at), h("span.muted.clipped", {}, words)];
      const attributes = { kind: "quiet", "data-job": job.id };
      return h(
        "li",
        {},
        button(content, () => show(job.id), attributes),
      );
    };
    fill(history, items.length ? items.map(entry) : h("li.muted", {}, "None yet."));
    markShown();
    return items;
  }

  function markShown() {
    for (const each of history.querySelectorAll("button")) {
      each.ariaCurrent = each.dataset.job === shown;
    }
  }

  function show(id) {
    shown = id;
    markShown();
    const turn = nextJob();
    fill(panel, loading("Loading…"));
    const ask = (action) => call(`/v1/jobs/${id}/${action}`, { method: "POST" });
    const act = (action) => () => attempt(panel, () => ask(action).then(() => show(id)));
    const follow = async () => {
      const progress = progressBar(can("write") && button("Cancel", act("cancel")));
      let job = await call(`/v1/jobs/${id}`, { signal: turn });
      const listed = history.querySelector(`[data-job="${id}"]`);
      const watched = isOpen(job);
      if (watched) fill(panel, progress.element);
      if (!listed) await list();
      while (isOpen(job)) {
        progress.update(capitalised(job.stage), job.done, job.total);
        await pause(POLL_MILLISECONDS, turn);
        job = await call(`/v1/jobs/${id}`, { signal: turn });
      }
      const again = job.state !== "succeeded" && can("write") && button("Run again", act("retry"));
      fill(panel, await outcome(job, turn), again && h("div.row", {}, again));
      if (watched) await list();
    };
    return attempt(panel, follow, () => button("Try again", () => show(id)));
  }

  /** Stops following, so that the panel can show something else. */
  function release() {
    nextJob();
    shown = null;
    markShown();
  }

  return { history, panel, list, show, release };
}

function isOpen(job) {
  return ["queued", "running"].includes(job.state);
}
