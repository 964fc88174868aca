// The list of this server's runs. Each button shows one of them.

import { h } from "../common/dom.js";
import { capitalised } from "../common/format.js";
import { button } from "../common/parts.js";
import { INTERRUPTED } from "../run/run.js";

/**
 * @param {RunSummary[]} runs
 * @param {number | undefined} shown
 */
export function runButtons(runs, shown) {
  if (runs.length < 2) return null;
  return runs.toReversed().map((run) => {
    const [tone, state] = stateOf(run);
    const time = new Date(run.started * 1000).toLocaleTimeString([], { timeStyle: "short" });
    const control = { id: `run-${run.number}`, "data-run": run.number, "aria-pressed": String(run.number === shown) };
    return button(`chip.${tone}`, { ...control, title: state }, capitalised(run.task), h("span.hint", {}, ` ${time}`));
  });
}

/**
 * Leads from a run that had nothing to do to the last one that had.
 * @param {RunSummary[]} runs
 * @param {number} shown
 */
export function lastWorkButton(runs, shown) {
  const run = runs.findLast(({ number, actions }) => number < shown && actions > 0);
  return run && button("link", { id: "last-work", "data-run": run.number }, "Show the last run that did work");
}

/**
 * @param {RunSummary} run
 * @returns {[Tone, string]}
 */
function stateOf({ code, caveats }) {
  if (code === null) return ["busy", "running"];
  if (code === INTERRUPTED) return ["plain", "cancelled"];
  if (code !== 0) return ["bad", "failed"];
  return caveats > 0 ? ["warn", "succeeded with caveats"] : ["good", "succeeded"];
}
