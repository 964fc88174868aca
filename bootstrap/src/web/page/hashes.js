// The digests that were compared, side by side, and those of what went in and came out.

import { badge, card, h, table } from "./dom.js";
import { count, size } from "./format.js";

/** @import { Run } from "./run.js" */

const DIFFERENCES_LISTED = 8;

/**
 * @param {Run} run
 * @param {Result} result
 */
export function hashCards(run, result) {
  const tables = [givenAgainstBuilt(result), stageAgainstStage(run, result)].filter(Boolean);
  return [
    result.archives &&
      card("archives", "Archives", table(["File", "Size", "SHA-256"], result.archives.map(archiveRow))),
    tables.length > 0 && card("hashes", "Hashes", tables),
  ];
}

/**
 * @param {Run} run
 * @param {Result} result
 */
export function materialsCard(run, { sources, tools = [], stages = [] }) {
  if (!sources) return null;
  const entries = [
    ["the sources", sources],
    ...stages.slice(0, 1).map((stage) => ["stage 0", stage.digest]),
    ...tools.map(({ name, paths, digest }) => [paths.length === 1 ? run.shorten(paths[0]) : name, digest]),
  ];
  const rows = entries.map(([name, digest]) => h("tr", {}, h("td", {}, name), h("td.digest", {}, digest)));
  return h(
    "details.card",
    { id: "materials", open: run.task === "verify" },
    h("summary", {}, h("h2", {}, "What was trusted")),
    table(["Input", "SHA-256"], rows),
  );
}

/** @param {Result} result */
function givenAgainstBuilt({ given, built }) {
  return given && built && table(["SHA-256", "Given", "Built", ""], pairRow("the file", given, built));
}

/**
 * @param {Run} run
 * @param {Result} result
 */
function stageAgainstStage(run, { error, differences = [] }) {
  // The first of each: a diagnosis builds them again.
  const [left, right] = ["stage2", "stage3"].map((id) => run.stages.find((stage) => stage.id === id)?.report);
  if (error || !left || !right) return null;
  const isOnlyUncompared = run.ending?.code === 0 && left.digest !== right.digest;
  const listed = differences.slice(0, DIFFERENCES_LISTED);
  const unlisted = differences.length - listed.length;
  return [
    table(
      ["SHA-256", "Stage 2", "Stage 3", ""],
      pairRow("the compiler", left.compiler ?? "", right.compiler ?? ""),
      pairRow(left.files > 1 ? `all ${left.files} files` : "all files", left.digest, right.digest),
      listed.map((file) => pairRow(h("code", {}, file.path), describeEntry(file.left), describeEntry(file.right))),
    ),
    unlisted > 0 && h("p.hint", {}, `and ${count(unlisted, "more file")}`),
    isOnlyUncompared &&
      h("p.hint", {}, "Only files that the manifest's ", h("code", {}, "compare"), " leaves out differ."),
  ];
}

/**
 * @param {Child} name
 * @param {string} left
 * @param {string} right
 */
function pairRow(name, left, right) {
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, name),
    [left, right].map((text) => h("td.digest", {}, halves(text))),
    h("td", {}, left === right ? badge("good", "equal") : badge("bad", "differs")),
  );
}

/**
 * A digest breaks in the middle, so that two of them line up.
 * @param {string} text
 */
function halves(text) {
  return [h("span", {}, text.slice(0, 32)), h("span", {}, text.slice(32))];
}

/** @param {TreeEntry} entry */
function describeEntry(entry) {
  if (entry === null) return "absent";
  if (entry === "folder") return "an empty folder";
  if (!entry.file) return `a link to ${entry.link}`;
  return entry.file.digest + (entry.file.executable ? " +x" : "");
}

/** @param {{ name: string, digest: string, size: number }} archive */
function archiveRow(archive) {
  return h(
    "tr",
    {},
    h("td", {}, h("code", {}, archive.name)),
    h("td.number", {}, size(archive.size)),
    h("td.digest", {}, halves(archive.digest)),
  );
}
