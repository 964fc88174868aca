// What a run was made from: the commit, the choices, and the digests of what it trusted.

import { h } from "../common/dom.js";
import { digestLine, table } from "../common/parts.js";

/** @import { Run } from "./run.js" */

/** @param {Run} run */
export function basisCard({ project, task }) {
  if (!project || task === "clean") return null;
  const { profile, variables, chosen } = project;
  const values = Object.entries(variables).map(([name, value]) =>
    h(chosen.includes(name) ? "code.chosen" : "code", {}, `${name}=${value}`),
  );
  const facts = [
    ["Profile", profile ?? "default"],
    ["Variables", values.length > 0 ? values : "none"],
  ];
  const terms = facts.map(([term, fact]) => h("div", {}, h("dt.hint", {}, term), h("dd", {}, fact)));
  return h("dl.card", { id: "basis" }, terms);
}

/**
 * @param {Run} run
 * @param {Result} result
 */
export function materialsCard(run, { manifest = "", sources, tools = [], stages = [] }) {
  if (!sources) return null;
  const entries = [
    ["the manifest", manifest],
    ["the sources", sources],
    ...stages.slice(0, 1).map((stage) => ["stage 0", stage.digest]),
    ...tools.map(({ name, paths, digest }) => [paths.length === 1 ? run.shorten(paths[0]) : name, digest]),
  ];
  const rows = entries.map(([name, digest]) =>
    h("tr", {}, h("td", {}, name), h("td", {}, digestLine(digest, `the digest of ${name}`))),
  );
  return h(
    "details.card",
    { id: "materials", open: run.task === "verify" },
    h("summary", {}, h("h2", {}, "What was trusted")),
    table(["Input", "SHA-256"], rows),
  );
}
