// What an action was seen to do: its processes, and the outside files that it used.

import { h } from "../common/dom.js";
import { count, shellWord } from "../common/format.js";
import { fileList } from "../common/parts.js";

const PROCESSES_LISTED = 2000;
const MOST_INDENTS = 12;

/**
 * @param {Traces} traces Those of the action's stage.
 * @param {number} index
 */
export function traceView({ actions, paths }, index) {
  const trace = actions[index];
  if (!trace) return h("p.hint", {}, "It was not watched, so its processes are not known.");
  const { processes, outside } = trace;
  const unlisted = processes.length - PROCESSES_LISTED;
  const lines = asTree(processes).slice(0, PROCESSES_LISTED).map(processLine);
  return [
    h(
      "details",
      { id: "processes", name: "trace" },
      h("summary", {}, count(processes.length, "process", "processes")),
      h("ul.files", {}, lines, unlisted > 0 && h("li.hint", {}, `and ${unlisted} more`)),
    ),
    h(
      "details",
      { id: "outside", name: "trace" },
      h("summary", {}, count(outside.length, "outside file")),
      fileList(outside.map((path) => paths[path])),
    ),
  ];
}

/**
 * Each process comes under the one that started it.
 * @param {Process[]} processes
 */
function asTree(processes) {
  const children = Map.groupBy(processes.keys(), (index) => processes[index].parent);
  /** @type {(parent: number | null, depth: number) => { index: number, depth: number }[]} */
  const below = (parent, depth) => (children.get(parent) ?? []).map((index) => ({ index, depth })).reverse();
  const [pending, lines] = [below(null, 0), /** @type {{ words: string[], depth: number }[]} */ ([])];
  for (let next = pending.pop(); next; next = pending.pop()) {
    lines.push({ words: processes[next.index].arguments, depth: next.depth });
    for (const child of below(next.index, next.depth + 1)) pending.push(child);
  }
  return lines;
}

/** @param {{ words: string[], depth: number }} line */
function processLine({ words, depth }) {
  const indent = { style: `margin-left: ${Math.min(depth, MOST_INDENTS)}rem` };
  // The step's own shell has the whole script among its arguments.
  const rest = depth > 0 ? words.slice(1) : [];
  return h("li.process", indent, h("code", {}, h("strong", {}, words[0]), " ", rest.map(shellWord).join(" ")));
}
