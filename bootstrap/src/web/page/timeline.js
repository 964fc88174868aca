// Where the time went: a lane for the stages, and one for each worker.

import { actionName } from "./actions.js";
import { card, h } from "./dom.js";
import { duration, stageName } from "./format.js";

/** @import { Run } from "./run.js" */

/** As many as timeline.css has. */
const COLOURS = 6;
const MOST_TICKS = 6;
/** A lane has room for about so many of the thinnest bars. */
const SLOTS = 500;

/** @param {Run} run */
export function timelineCard(run) {
  const actions = [...run.actions.values()];
  if (actions.length === 0) return null;
  /** @type {Map<string, number>} */
  const totals = new Map();
  /** @type {Action[][]} */
  const workers = [];
  for (const action of actions) {
    totals.set(action.step, (totals.get(action.step) ?? 0) + run.lengthOf(action));
    workers[action.worker] ??= [];
    workers[action.worker].push(action);
  }
  const steps = [...totals.keys()];
  /** @param {string} step */
  const colour = (step) => `colour-${steps.indexOf(step) % COLOURS}`;
  const stageBars = run.stages.map((stage) =>
    h("div.span", placed(run, stage, stageName(stage.id)), h("span", {}, stageName(stage.id))),
  );
  /** @param {Action} action */
  const actionBar = (action) =>
    h(`div.bar.${colour(action.step)}.${action.state}`, {
      ...placed(run, action, `${stageName(action.stage)}: ${actionName(action)}`),
      "data-log": action.id,
    });
  return card(
    "timeline",
    "Timeline",
    h(
      "div.lanes",
      { role: "img", "aria-label": "The actions over time. The table of actions has the same facts." },
      h("div.lane", {}, stageBars),
      workers.map((own) => h("div.lane", {}, discernible(run, own).map(actionBar))),
      h("div.axis", {}, ticks(run.seconds)),
    ),
    h(
      "ul.legend",
      {},
      [...totals].map(([step, seconds]) =>
        h(`li.${colour(step)}`, {}, `${step} `, h("span.hint", {}, duration(seconds))),
      ),
    ),
  );
}

/**
 * Leaves out the actions that the next one would cover, so that a large run is quick to draw.
 * @param {Run} run
 * @param {Action[]} lane
 */
function discernible(run, lane) {
  if (lane.length <= SLOTS) return lane;
  const slots = lane.map((action) => Math.floor((SLOTS * action.start) / run.seconds));
  return lane.filter(({ state }, index) => state !== "done" || slots[index] !== slots[index + 1]);
}

/**
 * @param {Run} run
 * @param {Action | Stage} span
 * @param {string} name
 */
function placed(run, span, name) {
  const [left, width] = [span.start, run.lengthOf(span)].map((seconds) => ((100 * seconds) / run.seconds).toFixed(3));
  return { style: `left: ${left}%; width: ${width}%`, title: `${name} (${duration(run.lengthOf(span))})` };
}

/** @param {number} seconds */
function ticks(seconds) {
  const [unit, unitSeconds] = seconds > 300 ? ["min", 60] : ["s", 1];
  const length = seconds / unitSeconds;
  const power = 10 ** Math.floor(Math.log10(length / MOST_TICKS));
  const interval = power * ([1, 2, 5].find((factor) => length / (factor * power) <= MOST_TICKS) ?? 10);
  // A label at the very end would stick out.
  return Array.from({ length: Math.ceil((0.92 * length) / interval) }, (_, index) => {
    const at = Number((index * interval).toPrecision(3));
    return h("span", { style: `left: ${(100 * at) / length}%` }, `${at} ${unit}`);
  });
}
