// One run, from its verdict down: the part that the live page and the report share.

import { byId, onClick, show } from "../common/dom.js";
import { actionsCard, FIRST_ROWS } from "./actions.js";
import { culpritCards, searchCard } from "./bisect.js";
import { caveatsCard } from "./caveats.js";
import { findingCards } from "./findings.js";
import { hashCards } from "./hashes.js";
import { lineageCard } from "./lineage.js";
import { LogDialog } from "./log.js";
import { basisCard, materialsCard, signaturesCard } from "./materials.js";
import { pipelineCard } from "./pipeline.js";
import { moveAmongBars, timelineCard } from "./timeline.js";
import { standing, verdictBanner } from "./verdict.js";

/** @import { Source } from "./log.js" */
/** @import { Run } from "./run.js" */

export class RunView {
  #root = byId("run");
  /** @type {Run | undefined} */
  #run;
  /** @type {Extras} */
  #extras = {};
  /** @type {Browsing} */
  #browsing = { filter: "", rows: FIRST_ROWS };
  #log;

  /** @param {Source} source */
  constructor(source) {
    this.#log = new LogDialog(source);
    onClick("log", (id) => {
      const action = this.#run?.actions.get(Number(id)) ?? this.#run?.cachedActions.get(Number(id));
      if (this.#run && action) this.#log.open(this.#run, action);
    });
    onClick("failure", (failure) => this.#run && this.#log.openFailure(this.#run, JSON.parse(failure)));
    onClick("more", () => this.#browse({ rows: this.#browsing.rows * 4 }));
    onClick("lineage", (lineage) => this.#browse({ lineage, group: undefined }));
    onClick("group", (place) => {
      const [lineage, group] = place.split(" ");
      this.#browse({ lineage, group: Number(group) });
    });
    this.#root.addEventListener("keydown", moveAmongBars);
    this.#root.addEventListener("input", ({ target }) => {
      if (target instanceof HTMLInputElement) this.#browse({ filter: target.value });
    });
    this.#root.addEventListener("focusin", ({ target }) => {
      if (target instanceof HTMLElement && target.dataset.log) this.#browsing.visited = Number(target.dataset.log);
    });
  }

  /**
   * @param {Run} run
   * @param {Extras} extras
   */
  draw(run, extras = {}) {
    if (run !== this.#run) {
      this.#browsing = { filter: "", rows: FIRST_ROWS };
      show(this.#root);
    }
    this.#run = run;
    this.#extras = extras;
    const result = run.ending?.document ?? {};
    const parts = [
      verdictBanner(run, extras),
      caveatsCard(result),
      culpritCards(run),
      run.task === "bisect" && searchCard(run),
      findingCards(run, result),
      run.task !== "bisect" && searchCard(run),
      signaturesCard(run, result),
      basisCard(run),
      hashCards(run, result),
      run.task === "verify" && materialsCard(run, result),
      pipelineCard(run),
      lineageCard(run, this.#browsing),
      timelineCard(run, this.#browsing, extras.lastWork),
      actionsCard(run, this.#browsing),
      run.task !== "verify" && materialsCard(run, result),
    ];
    show(this.#root, parts);
    this.#log.refresh(run);

    const { title, summary } = standing(run);
    document.title = [title, run.project?.name, "Bootlace"].filter(Boolean).join(" · ");
    show(byId("announcement"), run.ending ? `${title}: ${summary}` : title);
  }

  /** @param {Partial<Browsing>} change */
  #browse(change) {
    Object.assign(this.#browsing, change);
    if (this.#run) this.draw(this.#run, this.#extras);
  }
}
