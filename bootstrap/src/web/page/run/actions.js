// The table of the actions that ran. Each row opens a log.

import { h } from "../common/dom.js";
import { count, duration, stageName } from "../common/format.js";
import { badge, button, card, table } from "../common/parts.js";

/** @import { Run } from "./run.js" */

export const FIRST_ROWS = 8;

/** @type {Record<State, Tone>} */
const STATE_TONES = {
  failed: "bad",
  running: "busy",
  stopped: "plain",
  waiting: "plain",
  done: "good",
  cached: "plain",
};

/** @param {ActionId} action */
export function actionName({ step, input }) {
  return input ? `${step} ${input}` : step;
}

/** @param {State} state */
export function stateBadge(state) {
  return badge(STATE_TONES[state], state);
}

/** @param {Action} action */
export function remoteBadge({ remote }) {
  return remote && badge("remote", remote === "hit" ? "remote hit" : "remote");
}

/**
 * @param {Run} run
 * @param {Browsing} browsing
 */
export function actionsCard(run, { filter, rows, visited }) {
  if (run.actions.size === 0) return null;
  const found = [...run.actions.values()].filter(matcher(filter));
  /** @param {Action} action */
  const rank = (action) => Object.keys(STATE_TONES).indexOf(action.state);
  found.sort((first, second) => rank(first) - rank(second) || run.lengthOf(second) - run.lengthOf(first));
  // The row that the user is at stays, however the others overtake it.
  const shown = found.filter(({ id }, index) => index < rows || id === visited).map((action) => actionRow(run, action));
  return card(
    "actions",
    ["Actions ", h("span.hint", {}, "the longest first")],
    h("input", { id: "filter", type: "search", placeholder: "Filter", "aria-label": "Filter the actions" }),
    table(["Stage", "Action", "Why it ran", "Time"], shown),
    h(
      "p.hint",
      {},
      `${shown.length} of ${count(found.length, "action")} `,
      found.length > rows && button("quiet", { id: "more", "data-more": true }, "Show more"),
    ),
  );
}

/**
 * Every word must be found. "stage 2" is one word, and names that stage alone.
 * @param {string} filter
 * @returns {(action: Action) => boolean}
 */
function matcher(filter) {
  const words = filter
    .toLowerCase()
    .replace(/\bstage\s+(\d+):?/g, "stage$1")
    .split(/\s+/);
  return (action) => {
    const text = `${action.stage} ${actionName(action)} ${action.state} ${action.remote ? "remote" : ""}`.toLowerCase();
    return words.every((word) => (/^stage\d+$/.test(word) ? action.stage === word : text.includes(word)));
  };
}

/**
 * @param {Run} run
 * @param {Action} action
 */
function actionRow(run, action) {
  const opener = button("link", { id: `action-${action.id}`, "data-log": action.id }, actionName(action));
  return h(
    "tr",
    { id: `row-${action.id}` },
    h("td", {}, stageName(action.stage)),
    h("td", {}, opener, action.state !== "done" && stateBadge(action.state), remoteBadge(action)),
    h("td.hint", {}, action.reasons[0], action.reasons.length > 1 && ", …"),
    h("td.number", {}, duration(run.lengthOf(action))),
  );
}
