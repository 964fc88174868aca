// Differing files, with their functions side by side.

import { h } from "../common/dom.js";
import { count } from "../common/format.js";
import { badge, table } from "../common/parts.js";

/** Further files start out closed. */
const FILES_OPEN = 3;
const FILES_SHOWN = 200;
const HEX_ROW = /(\b[0-9a-f]{2} ){7}/;

/** @param {Diff} diff */
export function diffView(diff) {
  const unlisted = diff.files.length - FILES_SHOWN;
  return [
    diff.files.slice(0, FILES_SHOWN).map((file, index) => fileView(diff, file, index < FILES_OPEN)),
    unlisted > 0 && h("p.hint", {}, `and ${count(unlisted, "more file")}`),
  ];
}

/**
 * @param {Diff} diff
 * @param {FileDiff} file
 * @param {boolean} open
 */
function fileView(diff, file, open) {
  const remarks = [
    file.note,
    file.more_items > 0 && `${count(file.more_items, "more difference")} not shown`,
    file.moved > 0 && `${count(file.moved, "definition")} moved without changing`,
  ];
  return h(
    "details.file",
    { open },
    h("summary", {}, h("code", {}, file.path || "the file"), changeBadge(diff, file)),
    file.items.map((item) => itemView(diff, item)),
    remarks.map((remark) => remark && h("p.hint", {}, remark)),
  );
}

/**
 * @param {Diff} diff
 * @param {DiffItem} item
 */
function itemView(diff, item) {
  const kind = item.kind === "other" ? "" : `${item.kind} `;
  return h(
    "div.item",
    {},
    h("h3", {}, kind, h("code", {}, item.name), changeBadge(diff, item)),
    item.excerpt.length > 0 && excerptView(diff, item.excerpt),
  );
}

/**
 * Rows of hex are too wide to stand side by side, and easiest to compare one above the other.
 * @param {Diff} diff
 * @param {DiffRow[]} rows
 */
function excerptView(diff, rows) {
  const isHex = rows.some(({ left, right, changed }) => changed && HEX_ROW.test(left ?? right ?? ""));
  const sides = isHex ? [`− ${diff.left}`, `+ ${diff.right}`] : [diff.left, diff.right];
  const lines = table(sides, rows.map(rowView));
  return isHex ? h("div.hex", { tabindex: 0 }, lines) : lines;
}

/**
 * @param {Diff} diff
 * @param {FileDiff | DiffItem} part
 */
function changeBadge(diff, { change, only, hints }) {
  if (change === "only-left") return badge("warn", `only in ${diff.left}`);
  if (change === "only-right") return badge("warn", `only in ${diff.right}`);
  if (change !== "content") return badge("warn", change.replace("-", " "));
  if (only.length > 0) return badge("warn", `${only.join(", ").replaceAll("-", " ")} only`);
  return hints.length > 0 && badge("warn", `looks like: ${hints.join(", ").replaceAll("-", " ")}`);
}

/** @param {DiffRow} row */
function rowView({ left, right, changed }) {
  if (left === null && right === null) return h("tr.gap", {}, h("td", { colspan: 2 }, "⋯"));
  if (!changed) return h("tr.same", {}, h("td", {}, left), h("td", {}, right));
  return h("tr", {}, changedCell("del", left, right), changedCell("ins", right, left));
}

/**
 * Marks the words of `line` between the start and the end that it shares with `other`.
 * @param {"del" | "ins"} tag
 * @param {string | null} line
 * @param {string | null} other
 */
function changedCell(tag, line, other) {
  if (line === null) return h("td.absent");
  const [ours, theirs] = [line, other ?? ""].map((text) => text.match(/\w+|./gsu) ?? []);
  const shorter = Math.min(ours.length, theirs.length);
  let start = 0;
  while (start < shorter && ours[start] === theirs[start]) start++;
  let end = 0;
  while (start + end < shorter && ours.at(-1 - end) === theirs.at(-1 - end)) end++;
  const stop = ours.length - end;
  const [before, middle, after] = [ours.slice(0, start), ours.slice(start, stop), ours.slice(stop)];
  return h(`td.${tag}`, {}, before.join(""), h(tag, {}, middle.join("")), after.join(""));
}
