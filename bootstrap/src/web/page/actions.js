// The table of the actions that ran. Each row opens a log.

import { badge, card, h, table } from "./dom.js";
import { count, duration, stageName } from "./format.js";

/** @import { Run } from "./run.js" */

export const FIRST_ROWS = 8;

/** @type {Record<State, Tone>} */
const STATE_TONES = { failed: "bad", running: "busy", stopped: "plain", waiting: "plain", done: "good" };

/** @param {ActionId} action */
export function actionName({ step, input }) {
  return input ? `${step} ${input}` : step;
}

/** @param {State} state */
export function stateBadge(state) {
  return badge(STATE_TONES[state], state);
}

/**
 * @param {Run} run
 * @param {{ filter: string, rows: number }} listing
 */
export function actionsCard(run, { filter, rows }) {
  if (run.actions.size === 0) return null;
  const words = filter.toLowerCase().split(/\s+/);
  const found = [...run.actions.values()].filter((action) => {
    const text = `${action.stage} ${actionName(action)} ${action.state}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
  /** @param {Action} action */
  const rank = (action) => Object.keys(STATE_TONES).indexOf(action.state);
  found.sort((first, second) => rank(first) - rank(second) || run.lengthOf(second) - run.lengthOf(first));
  const shown = found.slice(0, rows).map((action) => actionRow(run, action));
  return card(
    "actions",
    ["Actions ", h("span.hint", {}, "the longest first")],
    h("input", { id: "filter", type: "search", placeholder: "Filter", "aria-label": "Filter the actions" }),
    table(["Stage", "Action", "Why it ran", "Time"], shown),
    h(
      "p.hint",
      {},
      `${shown.length} of ${count(found.length, "action")} `,
      found.length > rows && h("button.quiet", { id: "more", type: "button", "data-more": true }, "Show more"),
    ),
  );
}

/**
 * @param {Run} run
 * @param {Action} action
 */
function actionRow(run, action) {
  const opener = h(
    "button.link",
    { id: `action-${action.id}`, type: "button", "data-log": action.id },
    actionName(action),
  );
  return h(
    "tr",
    {},
    h("td", {}, stageName(action.stage)),
    h("td", {}, opener, action.state !== "done" && stateBadge(action.state)),
    h("td.hint", {}, action.reasons[0], action.reasons.length > 1 && ", …"),
    h("td.number", {}, duration(run.lengthOf(action))),
  );
}
