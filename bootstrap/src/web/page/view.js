// One run, from its verdict down: the part that the live page and the report share.

import { actionsCard, FIRST_ROWS } from "./actions.js";
import { byId, h, onClick, show } from "./dom.js";
import { findingCards } from "./findings.js";
import { hashCards, materialsCard } from "./hashes.js";
import { LogDialog } from "./log.js";
import { pipelineCard } from "./pipeline.js";
import { timelineCard } from "./timeline.js";
import { standing, verdictBanner } from "./verdict.js";

/** @import { ReadLog } from "./log.js" */
/** @import { Run } from "./run.js" */

export class RunView {
  /** @type {Run | undefined} */
  #run;
  #listing = { filter: "", rows: FIRST_ROWS };
  #log;

  /** @param {ReadLog} readLog */
  constructor(readLog) {
    this.#log = new LogDialog(readLog);
    onClick("log", (id) => {
      const action = this.#run?.actions.get(Number(id));
      if (this.#run && action) this.#log.open(this.#run, action);
    });
    onClick("more", () => this.#list({ rows: this.#listing.rows * 4 }));
    byId("run").addEventListener("input", ({ target }) => {
      if (target instanceof HTMLInputElement) this.#list({ filter: target.value });
    });
  }

  /** @param {Run} run */
  draw(run) {
    if (run !== this.#run) {
      this.#listing = { filter: "", rows: FIRST_ROWS };
      byId("run").replaceChildren();
    }
    this.#run = run;
    const result = run.ending?.document ?? {};
    const parts = [
      verdictBanner(run),
      findingCards(run, result),
      hashCards(run, result),
      pipelineCard(run),
      timelineCard(run),
      actionsCard(run, this.#listing),
      materialsCard(run, result),
    ];
    // Each keeps its place while it is empty, so that one that appears does not disturb the others.
    show(
      byId("run"),
      parts.map((part) => h("div.part", {}, part)),
    );
    this.#log.refresh(run);

    const { title, summary } = standing(run);
    document.title = [title, run.project?.name, "Bootlace"].filter(Boolean).join(" · ");
    show(byId("announcement"), run.ending ? `${title}: ${summary}` : title);
  }

  /** @param {{ filter?: string, rows?: number }} change */
  #list(change) {
    Object.assign(this.#listing, change);
    const part = byId("actions").parentElement;
    if (this.#run && part) show(part, actionsCard(this.#run, this.#listing));
  }
}
