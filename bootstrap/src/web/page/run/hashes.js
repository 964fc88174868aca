// The digests that were compared, one above the other, and those of a release.

import { h } from "../common/dom.js";
import { count, size, someOf, stageName } from "../common/format.js";
import { badge, card, digestLine } from "../common/parts.js";

/** @import { Run } from "./run.js" */

const DIFFERENCES_LISTED = 8;

/**
 * @param {Run} run
 * @param {Result} result
 */
export function hashCards(run, result) {
  const pairs = [givenAgainstBuilt(result), stageAgainstStage(run, result)].filter(Boolean);
  return [
    result.archives && card("archives", "Archives", archiveList(result.archives)),
    pairs.length > 0 && card("hashes", ["Hashes ", h("span.hint", {}, "SHA-256")], pairs),
  ];
}

/** @param {Archive[]} archives */
export function archiveList(archives) {
  /** @param {Archive} archive */
  const item = ({ name, digest, size: bytes }) =>
    h(
      "li",
      {},
      h("code.name", {}, name),
      h("span.hint", {}, size(bytes)),
      digestLine(digest, `the SHA-256 of ${name}`),
    );
  return h("ul.archives", {}, archives.map(item));
}

/** @param {Result} result */
function givenAgainstBuilt({ given, built }) {
  return given && built && comparison("the file", ["given", "built"], [given, built]);
}

/**
 * @param {Run} run
 * @param {Result} result
 */
function stageAgainstStage(run, { stages, settles_at, differences = [], equivalent = [] }) {
  // A release that is refused names no stages. Its own are the last: a seed revision's come first.
  const reports = stages ?? (differences.length > 0 ? run.stages.map(({ report }) => report) : []);
  /** @param {string} id */
  const reportOf = (id) => reports.findLast((report) => report?.stage === id);
  // With `settles-at = 1`, stages 1 and 2 are compared once stages 2 and 3 agree.
  const haveSettled = settles_at === 2 || reportOf("stage2")?.digest === reportOf("stage3")?.digest;
  const ids = haveSettled && differences.length > 0 ? ["stage1", "stage2"] : ["stage2", "stage3"];
  const [left, right] = ids.map(reportOf);
  if (!left || !right) return null;
  const isOnlyUncompared = run.ending?.code === 0 && left.digest !== right.digest && equivalent.length === 0;
  const sides = ids.map(stageName);
  const listed = differences.slice(0, DIFFERENCES_LISTED);
  const unlisted = differences.length - listed.length;
  return [
    comparison("the compiler", sides, [left.compiler ?? "", right.compiler ?? ""]),
    comparison(left.files > 1 ? `all ${left.files} files` : "all files", sides, [left.digest, right.digest]),
    listed.map((file) => comparison(h("code", {}, file.path), sides, [file.left, file.right].map(describeEntry))),
    unlisted > 0 && h("p.hint", {}, `and ${count(unlisted, "more file")}`),
    equivalent.length > 0 && h("p.hint", {}, `These are equal only once normalised: ${someOf(equivalent)}.`),
    isOnlyUncompared &&
      h("p.hint", {}, "Only files that the manifest's ", h("code", {}, "compare"), " leaves out differ."),
  ];
}

/**
 * @param {Child} name
 * @param {string[]} sides
 * @param {string[]} digests
 */
function comparison(name, sides, digests) {
  const lines = sides.map((side, index) => [
    h("span.hint", {}, side),
    digestLine(digests[index], `the digest: ${side}`),
  ]);
  const result = digests[0] === digests[1] ? badge("good", "equal") : badge("bad", "differs");
  return h("div.comparison", {}, h("h3", {}, name), h("div.sides", {}, lines), result);
}

/** @param {TreeEntry} entry */
function describeEntry(entry) {
  if (entry === null) return "absent";
  if (entry === "folder") return "an empty folder";
  if (!entry.file) return `a link to ${entry.link}`;
  return entry.file.digest + (entry.file.executable ? " +x" : "");
}
