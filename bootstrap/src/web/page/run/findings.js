// What lies behind a verdict: the failed step, the differing files, the conditions that were tried.

import { h } from "../common/dom.js";
import { asOnTerminal, prose, stageName } from "../common/format.js";
import { badge, button, card, commandLine, fileList, sourceLine, table } from "../common/parts.js";
import { actionName } from "./actions.js";
import { diffView } from "./diff.js";

/** @import { Run } from "./run.js" */

/** @type {Record<string, Tone>} */
const TRIAL_TONES = { passed: "good", cause: "bad" };

/**
 * @param {Run} run
 * @param {Result} result
 */
export function findingCards(run, { error, evidence, origin, findings = [], conditions, warnings = [] }) {
  return [
    error && (error.failure || error.place) && card("failure", "What went wrong", problemDetails(run, error)),
    origin && card("origin", "The first command that differs", originView(run, origin)),
    evidence && card("differences", "What differs", evidenceView(run, evidence)),
    findings.map((finding, index) =>
      card(
        `finding-${index}`,
        `What ${finding.conditions.join(" and ")} changes`,
        h("p", {}, h("strong", {}, "Next: "), prose(finding.next_step)),
        finding.origin && [h("h3", {}, "The first command that differs"), originView(run, finding.origin)],
        finding.evidence && evidenceView(run, finding.evidence),
        finding.error && [
          h("p", {}, "The build fails: ", prose(finding.error.message)),
          problemDetails(run, finding.error),
        ],
      ),
    ),
    warnings.length > 0 &&
      card(
        "warnings",
        "Warnings",
        warnings.map((warning) => h("p", {}, prose(warning))),
      ),
    conditions && card("conditions", "Conditions", table(["Condition", "Result", "How"], conditions.map(trialRow))),
  ];
}

/**
 * @param {Run} run
 * @param {Evidence} evidence
 */
function evidenceView(run, { diff, folder }) {
  return [diffView(diff), h("p.hint", {}, "Both versions are kept in ", h("code", {}, run.shorten(folder)), ".")];
}

/**
 * @param {Run} run
 * @param {Origin} origin
 */
function originView(run, { action, command, started_by, along_with, other_argument, read, file, evidence }) {
  const got = other_argument
    ? `\`${other_argument[0]}\` in one run and \`${other_argument[1]}\` in the other`
    : "the same files in both runs";
  /** @type {(label: string, commands: string[]) => Child} */
  const related = (label, commands) => commands.length > 0 && [h("p.hint", {}, label), fileList(commands)];
  return [
    command ? commandLine(command, "the command that differs") : h("p", {}, "It is the step's script itself."),
    h(
      "p",
      {},
      prose(`In ${stageName(action.stage)}: ${actionName(action)}, it got ${got}, and wrote another \`${file}\`.`),
    ),
    related("It read", read),
    related("Started by", started_by),
    related("Along with", along_with),
    evidence && evidenceView(run, evidence),
  ];
}

/**
 * @param {Run} run
 * @param {Problem} problem
 */
function problemDetails(run, { place, failure }) {
  const where = place && h("code", {}, `${run.shorten(place.file)}:${place.line}:${place.column}`);
  if (!failure) return place && [h("h3", {}, where), sourceLine(place)];
  return [
    failure.tail && [
      h(
        "h3",
        {},
        "The end of its output ",
        button("quiet", { "data-failure": JSON.stringify(failure) }, "Open its log"),
      ),
      h("pre.bad", {}, asOnTerminal(failure.tail)),
    ],
    h("h3", {}, "Its command ", where),
    h("pre", {}, failure.command),
    failure.rerun && [h("h3", {}, "Run it again by hand"), commandLine(failure.rerun, "the command that reruns it")],
  ];
}

/** @param {{ condition: string, status: string, detail: string }} trial */
function trialRow({ condition, status, detail }) {
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, condition),
    h("td", {}, badge(TRIAL_TONES[status] ?? "warn", status.replace("-", " "))),
    h("td", {}, prose(detail)),
  );
}
