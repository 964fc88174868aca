// The stages in a row, each with the progress of its steps.

import { h } from "../common/dom.js";
import { capitalised, count, duration, prose, stageName } from "../common/format.js";
import { badge, card } from "../common/parts.js";

/** @import { Run } from "./run.js" */

/** @param {Run} run */
export function pipelineCard(run) {
  if (run.stages.length === 0) return null;
  const rounds = run.rounds.map(({ notes, asides, stages }, index) => {
    const isFirst = index === 0;
    const tiles = stages.map((stage) => stageTile(run, stage, isFirst || stage.state !== "done"));
    return h(
      "div.round",
      {},
      notes.map(noteLine),
      stages.length > 0 && h("ol.pipeline", {}, tiles, isFirst && stagesToCome(run).map(waitingTile)),
      asides.length > 0 && h("details", {}, h("summary.hint", {}, count(asides.length, "note")), asides.map(noteLine)),
    );
  });
  // `repro` may take dozens of builds to narrow down a cause.
  const between = rounds.length > 3 ? rounds.splice(1, rounds.length - 2) : [];
  const folded =
    between.length > 0 &&
    h("details.rounds", {}, h("summary.hint", {}, `${between.length} builds in between`), between);
  return card("stages", "Stages", rounds[0], folded, rounds.slice(1));
}

/** @param {string} note */
function noteLine(note) {
  return h("p.hint", {}, prose(note));
}

/** @param {Run} run */
function stagesToCome(run) {
  const chain = ["stage0", "stage1", "stage2", "stage3"].slice(0, run.task === "repro" ? 3 : 4);
  const last = chain.indexOf(run.stages.at(-1)?.id ?? "");
  return run.rounds.length === 1 && last >= 0 ? chain.slice(last + 1) : [];
}

/** @param {string} id */
function waitingTile(id) {
  return h("li.stage.waiting.follows", {}, h("h3", {}, capitalised(stageName(id))));
}

/**
 * @param {Run} run
 * @param {Stage} stage
 * @param {boolean} withSteps
 */
function stageTile(run, stage, withSteps) {
  const { report, state } = stage;
  const digest = report?.compiler;
  const remote = report ? report.remote_hits + report.remote_runs : 0;
  const share = remote > 0 ? `, ${remote} from a server` : "";
  const before = run.stages[run.stages.indexOf(stage) - 1];
  const follows = before?.id.replace(/\d+$/, (number) => String(Number(number) + 1)) === stage.id;
  return h(
    `li.stage.${state}${follows ? ".follows" : ""}`,
    {},
    h("h3", {}, capitalised(stageName(stage.id)), h("span.hint", {}, duration(run.lengthOf(stage)))),
    withSteps && stage.steps.map(stepMeter),
    h(
      "p.outcome",
      {},
      report ? h("span", {}, `${report.ran} ran, ${report.cached} cached${share}`) : state,
      digest && h("code", { title: `The compiler's SHA-256: ${digest}` }, digest.slice(0, 8)),
    ),
    report && remoteBadges(report),
  );
}

/** @param {StageReport} report */
function remoteBadges({ remote_hits: hits, remote_runs: runs }) {
  const labels = [hits > 0 && count(hits, "remote hit"), runs > 0 && count(runs, "remote action")];
  return labels.map((label) => label && h("p", {}, badge("remote", label)));
}

/** @param {Step} step */
function stepMeter({ name, actions, cached, done, failed, remoteHits }) {
  /** @param {number} part */
  const width = (part) => ({ style: `width: ${(100 * part) / (actions || 1)}%` });
  const tally = cached && cached === actions ? "cached" : `${cached + done}/${actions}`;
  return h(
    failed ? "div.step.failed" : "div.step",
    {},
    h("span", {}, name),
    h("span.hint", {}, actions !== null && tally),
    h(
      "div.meter",
      {},
      h("span.cached", width(cached - remoteHits)),
      h("span.remote", width(remoteHits)),
      h("span.ran", width(done)),
    ),
  );
}
