// Where the time went: a lane for the stages, and one for each worker.

import { byId, h } from "../common/dom.js";
import { count, duration, stageName } from "../common/format.js";
import { button, card } from "../common/parts.js";
import { actionName } from "./actions.js";

/** @import { Run } from "./run.js" */

/** As many as timeline.css has. */
const COLOURS = 6;
const MOST_TICKS = 6;
/** A lane has room for about so many of the thinnest bars. */
const SLOTS = 500;

/**
 * @param {Run} run
 * @param {Browsing} browsing
 * @param {Child} lastWork What to offer if no action ran.
 */
export function timelineCard(run, { visited }, lastWork) {
  const actions = [...run.actions.values()];
  const hits = remoteHitMarks(run);
  if (actions.length + hits.length === 0)
    return lastWork && card("timeline", "Timeline", h("p", {}, "No action ran. ", lastWork));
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
  const lanes = workers.map((own) => discernible(run, own, visited));
  // Tab stops at one bar, and the arrow keys lead from there to the others.
  const stop = run.actions.has(visited ?? -1) ? visited : lanes.flat()[0]?.id;
  /** @param {Action} action */
  const actionBar = (action) => {
    const isRemote = action.remote === "run";
    const place = placed(run, action, `${stageName(action.stage)}: ${actionName(action)}${isRemote ? ", remote" : ""}`);
    const label = action.state === "done" ? place.title : `${place.title}, ${action.state}`;
    const control = { id: `bar-${action.id}`, "data-log": action.id, tabindex: action.id === stop ? 0 : -1 };
    const text = h("span", {}, action.input?.split("/").at(-1) ?? action.step);
    const kind = `bar.${colour(action.step)}.${action.state}${isRemote ? ".striped" : ""}`;
    return button(kind, { ...place, ...control, "aria-label": label }, text);
  };
  return card(
    "timeline",
    "Timeline",
    h(
      "div.lanes",
      { id: "lanes", role: "toolbar", "aria-label": "The actions over time. The arrow keys move among them." },
      h("div.lane", {}, stageBars),
      hits.length > 0 && h("div.lane", {}, hits),
      lanes.map((own) => h("div.lane.worker", {}, own.map(actionBar))),
      h("div.axis", {}, ticks(run.seconds)),
    ),
    h(
      "ul.legend",
      {},
      [...totals].map(([step, seconds]) =>
        h(`li.${colour(step)}`, {}, `${step} `, h("span.hint", {}, duration(seconds))),
      ),
      actions.some(({ remote }) => remote === "run") && h("li.striped", {}, "remote actions"),
      hits.length > 0 && h("li.hit", {}, "remote hits"),
    ),
  );
}

/**
 * A hit takes no worker, so each stage that had some gets one mark.
 * @param {Run} run
 */
function remoteHitMarks(run) {
  return run.stages.flatMap(({ id, start, report }) => {
    if (!report?.remote_hits) return [];
    const title = `${stageName(id)}: ${count(report.remote_hits, "remote hit")}`;
    const style = `left: calc((100% - 14px) * ${start / run.seconds})`;
    return [h("span.hit", { style, title, role: "img", "aria-label": title })];
  });
}

/**
 * Moves the focus from a bar as the arrow keys, Home and End ask.
 * @param {KeyboardEvent} event
 */
export function moveAmongBars(event) {
  const bar = event.target;
  if (!(bar instanceof HTMLElement && bar.matches(".bar") && bar.parentElement)) return;
  const lanes = [...byId("lanes").querySelectorAll(".worker")];
  const lane = bar.parentElement;
  /** @param {number} step */
  const across = (step) => {
    const bars = /** @type {HTMLElement[]} */ ([...(lanes[lanes.indexOf(lane) + step]?.children ?? [])]);
    return bars.findLast((other) => other.offsetLeft <= bar.offsetLeft) ?? bars[0];
  };
  const next = {
    ArrowLeft: bar.previousElementSibling,
    ArrowRight: bar.nextElementSibling,
    ArrowUp: across(-1),
    ArrowDown: across(1),
    Home: lane.firstElementChild,
    End: lane.lastElementChild,
  }[event.key];
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
}

/**
 * Leaves out the actions that the next one would cover, so that a large run is quick to draw.
 * @param {Run} run
 * @param {Action[]} lane
 * @param {number | undefined} visited
 */
function discernible(run, lane, visited) {
  if (lane.length <= SLOTS) return lane;
  const slots = lane.map((action) => Math.floor((SLOTS * action.start) / run.seconds));
  return lane.filter(({ id, state }, index) => id === visited || state !== "done" || slots[index] !== slots[index + 1]);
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
