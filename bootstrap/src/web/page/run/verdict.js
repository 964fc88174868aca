// The banner that says where a run stands.

import { h } from "../common/dom.js";
import { capitalised, count, duration, prose, size, someOf, stageName } from "../common/format.js";
import { commandLine } from "../common/parts.js";
import { actionName } from "./actions.js";
import { NO_ANSWER } from "./run.js";

/** @import { Run } from "./run.js" */
/** @typedef {{ tone: Tone, title: string, summary: string, advice?: string | null }} Standing */

const STEP_FAILED = 3;

/** @type {Record<string, string>} */
const VERDICT_TITLES = {
  "bad-passes": "The fault did not show",
  "compiler-fails": "The compiler fails",
  "good-fails": "The good compiler fails too",
  late: "Late fixpoint",
  unreproducible: "Not reproducible",
};

/** @type {Partial<Record<Tone, string>>} */
const SIGNS = { good: "✓", bad: "✕", warn: "!", busy: "", plain: "■" };

/**
 * @param {Run} run
 * @param {Extras} extras
 */
export function verdictBanner(run, { offers }) {
  const { changes } = run;
  const { tone, title, summary, advice } = standing(run);
  const bisect = run.ending?.document.bisect;
  const missedGit = run.ending?.document.missed_git ?? [];
  const started = run.started.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const hasProducts = run.task === "bootstrap" && run.ending?.code === 0 && changes.length === 0;
  return h(
    `section.verdict.${tone}`,
    { id: "verdict" },
    h("span.sign", { "aria-hidden": "true" }, SIGNS[tone]),
    h(
      "div",
      {},
      h("h2", {}, title),
      changes.length > 0 && h("p", { id: "changes" }, h("strong", {}, "Changed since: "), prose(someOf(changes))),
      h("p.summary", {}, prose(summary)),
      hasProducts && products(run).map((line) => h("p.hint", {}, prose(line))),
      missedGit.length > 0 && h("p", { id: "missed-git" }, prose(missedGitRemark(missedGit))),
      advice && h("p", {}, h("strong", {}, "Next: "), prose(advice)),
      bisect && h("p", { id: "bisected" }, h("strong", {}, "Bisect: "), prose(sentences(bisect))),
      offers && h("p.offers", { id: "offers" }, offers),
    ),
    h("p.clock", {}, h("strong", {}, duration(run.seconds)), started),
    commandLine(run.command, "this run's command"),
  );
}

/**
 * It is green only if the exit code is 0, there is no caveat, and nothing has changed since.
 * @param {Run} run
 * @returns {Standing}
 */
export function standing(run) {
  let { tone, title, ...words } = outcome(run);
  const caveats = run.ending?.document.caveats?.length ?? 0;
  if (caveats > 0) [tone, title] = [tone === "good" ? "warn" : tone, `${title}, with ${count(caveats, "caveat")}`];
  if (run.changes.length > 0) [tone, title] = ["plain", `Out of date: ${title}`];
  return { tone, title, ...words };
}

/**
 * @param {Run} run
 * @returns {Standing}
 */
function outcome(run) {
  if (!run.ending) return { tone: "busy", title: `Running ${run.task}`, summary: activity(run) };
  if (run.wasCancelled)
    return { tone: "plain", title: "Cancelled", summary: "the run was stopped; there is no verdict" };
  const { code, document: result } = run.ending;
  if (result.error) {
    const title = code === STEP_FAILED ? "A step failed" : `Could not run ${run.task}`;
    return { tone: "bad", title, summary: result.error.message, advice: result.error.help };
  }
  const tone = code === 0 ? "good" : code === NO_ANSWER ? "warn" : "bad";
  if (result.verdict) {
    const title = VERDICT_TITLES[result.verdict] ?? capitalised(result.verdict.replaceAll("-", " "));
    return { tone, title, summary: result.summary ?? "", advice: result.next_step };
  }
  if (code === 0) return { tone, ...achievement(run, result) };
  if (result.differences?.length === 0)
    return { tone, title: "Nothing was written", summary: "the fixpoint holds, but `--strict` allows no caveat" };
  const summary = "the stages differ, so nothing was written";
  return { tone, title: "No fixpoint", summary, advice: "Bootstrap finds out why" };
}

/** @param {string[]} steps */
function missedGitRemark(steps) {
  const names = someOf(steps.map((step) => `\`${step}\``));
  return `${names} looked for \`.git\`, which no step can see, so a version taken from git is missing.`;
}

/** @param {Bisection} bisection */
function sentences({ summary, next_step }) {
  return next_step ? `${summary}. ${capitalised(next_step)}` : summary;
}

/**
 * Where the compilers of a bootstrap that holds are.
 * @param {Run} run
 */
function products(run) {
  return (run.ending?.document.stages ?? []).flatMap(({ stage, folder }) => {
    const place = `\`${run.shorten(folder)}\``;
    if (stage === "stage2") return [`The proven compiler is in ${place}.`];
    return stage.startsWith("cross-") ? [`A cross-built one, with no proof of its own, is in ${place}.`] : [];
  });
}

/** @param {Run} run */
function activity(run) {
  const trial = run.trials.at(-1);
  if (trial) return `bisecting, trial ${trial.number}: ${trial.description}`;
  const stage = run.current;
  const step = stage?.steps.findLast(({ actions }) => actions !== null);
  // A diagnosis runs single actions again, outside any stage.
  const action = !stage && [...run.actions.values()].findLast(({ state }) => state === "running");
  const place = stage
    ? stageName(stage.id) + (step ? `: ${step.name}` : "")
    : action && `${stageName(action.stage)}: ${actionName(action)}`;
  const between = run.stages.length > 0 ? "checking what was built" : "reading the sources and the tools";
  return run.awaited || [run.purpose, place].filter(Boolean).join(" · ") || between;
}

/**
 * What a command that gives no verdict has done.
 * @param {Run} run
 * @param {Result} result
 */
function achievement(run, { archives, folder, dirty, compiler, files, freed_bytes }) {
  if (archives) {
    const remark = dirty ? "; the tree differs from its commit, as the provenance says" : "";
    const summary = `${count(archives.length, "archive")} in \`${run.shorten(folder ?? "")}\`${remark}`;
    return { title: "Released", summary };
  }
  if (files) return { title: "Installed", summary: `${count(files.length, "file")}; the compiler is \`${compiler}\`` };
  return { title: "Cleaned", summary: `freed ${size(freed_bytes ?? 0)}` };
}
