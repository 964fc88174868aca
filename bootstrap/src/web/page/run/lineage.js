// Which program made what in a stage, as a picture: from the sources at the top to the compiler.

import { h, svg } from "../common/dom.js";
import { capitalised, count, prose, someOf, stageName } from "../common/format.js";
import { button, card, fileList } from "../common/parts.js";
import { actionName } from "./actions.js";
import { layOut, ROW_HEIGHT } from "./layout.js";

/** @import { Run } from "./run.js" */

const LEAST_COLUMN_WIDTH = 150;
const ACTIONS_LISTED = 1000;

/** @type {Record<string, string>} */
const GROUP_TITLES = {
  sources: "Sources",
  previous: "The stage before",
  setup: "Setup",
  outside: "Outside files",
  compiler: "The compiler",
  products: "Rest of the stage",
};
/** @type {Record<string, string>} */
const ROLES = { compiler: "$compiler", helper: "helper", seed: "seed" };

/**
 * @param {Run} run
 * @param {Browsing} browsing
 */
export function lineageCard(run, { lineage: chosen = "stage2", group }) {
  const lineage = run.lineages.get(chosen) ?? [...run.lineages.values()].at(-1);
  if (!lineage) return null;
  const { stage, groups, unwatched } = lineage;
  const tabs = [...run.lineages.keys()].map((id) => {
    const control = { id: `lineage-${id}`, "data-lineage": id, "aria-pressed": String(id === stage) };
    return button("chip", control, capitalised(stageName(id)));
  });
  const selected = stage === chosen && group !== undefined ? groups[group] : undefined;
  const blind = `${count(unwatched, "action")} of this stage ran unwatched, so what it made is not shown.`;
  return card(
    "lineage",
    ["Lineage ", h("span.hint", {}, "which program made what")],
    h("div.chips", {}, tabs),
    unwatched > 0 && h("p", { id: "unwatched" }, blind),
    groups.length > 0 && [
      picture(lineage, selected),
      selected ? groupView(lineage, selected) : h("p.hint", {}, "A box opens to its files and its actions."),
    ],
  );
}

/**
 * @param {Lineage} lineage
 * @param {Group | undefined} selected
 */
function picture({ stage, groups }, selected) {
  const { places, edges, columns, height } = layOut(groups.map((group) => group.from));
  const boxes = groups.map((group, index) => {
    const { x, y } = places[index];
    const origins = group.from.map((origin) => groupTitle(groups[origin]));
    return button(
      `box.${group.kind}.by-${group.role ?? "none"}`,
      {
        id: `group-${index}`,
        "data-group": `${stage} ${index}`,
        "aria-pressed": String(group === selected),
        title: origins.length > 0 && `From ${someOf(origins, 8)}`,
        style: `left: ${x}%; top: ${y}px; width: calc(${100 / columns}% - 12px)`,
      },
      h("strong", {}, groupTitle(group), group.runs > 1 && h("span.hint", {}, ` ×${group.runs}`)),
      h("span.hint", {}, ROLES[group.role ?? ""]),
      h("span.made", {}, group.kind === "program" && "→ ", filesInBrief(group)),
    );
  });
  const lines = edges.map(({ from, to, path }) => {
    const isSelected = groups[from] === selected || groups[to] === selected;
    return svg("path", { d: path, class: isSelected ? "selected" : "", "data-edge": `${from} ${to}` });
  });
  const size = `height: ${height}px; min-width: ${columns * LEAST_COLUMN_WIDTH}px; --row-height: ${ROW_HEIGHT}px`;
  const frame = { viewBox: `0 0 100 ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" };
  // Tab goes through the boxes from the top down.
  const order = [...boxes.keys()].sort((a, b) => places[a].y - places[b].y || places[a].x - places[b].x);
  const ordered = order.map((index) => boxes[index]);
  return h("div.picture", {}, h("div", { style: size }, svg("svg", frame, ...lines), ordered));
}

/** @param {Group} group */
function groupTitle({ kind, programs }) {
  return GROUP_TITLES[kind] ?? someOf(programs, 2);
}

/** @param {Group} group */
function filesInBrief({ files, file_count: total, extension }) {
  if (total === 0) return "a pipe";
  return total === 1 ? files[0].split("/").at(-1) : count(total, extension ? `.${extension} file` : "file");
}

/**
 * @param {Lineage} lineage
 * @param {Group} group
 */
function groupView({ groups, actions }, group) {
  const { kind, programs, started, files, file_count: total } = group;
  const origins = group.from.map((origin) => `${groupTitle(groups[origin])} (${filesInBrief(groups[origin])})`);
  const openers = group.actions.slice(0, ACTIONS_LISTED).map((index) => {
    const action = actions[index];
    return h("li", {}, button("link", { id: `opener-${action.id}`, "data-log": action.id }, actionName(action)));
  });
  const unlisted = group.actions.length - openers.length;
  return h(
    "div",
    { id: "group" },
    h("h3", {}, kind === "program" ? programs.join(", ") : groupTitle(group)),
    started.length > 0 &&
      h(
        "p.hint",
        {},
        prose(
          `It started ${someOf(
            started.map((name) => `\`${name}\``),
            12,
          )}.`,
        ),
      ),
    origins.length > 0 && h("p.hint", {}, `From ${someOf(origins, 12)}.`),
    total > 0 && h("section", {}, h("h3", {}, count(total, "file")), fileList(files, total)),
    openers.length > 0 &&
      h(
        "section",
        {},
        h("h3", {}, count(group.actions.length, "action")),
        h("ul.files", {}, openers, unlisted > 0 && h("li.hint", {}, `and ${unlisted} more`)),
      ),
  );
}
