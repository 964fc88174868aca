// What a run was made from: the commit, the choices, and the digests of what it trusted.

import { h } from "../common/dom.js";
import { count, prose } from "../common/format.js";
import { badge, card, digestLine, fileList, table } from "../common/parts.js";

/** @import { Run } from "./run.js" */

/** @param {Run} run */
export function basisCard({ project, task }) {
  if (!project || task === "clean") return null;
  const { commit, profile, variables, chosen } = project;
  const values = Object.entries(variables).map(([name, value]) =>
    h(chosen.includes(name) ? "code.chosen" : "code", {}, `${name}=${value}`),
  );
  const facts = [
    ["Commit", commitView(commit)],
    ["Profile", profile ?? "default"],
    ["Variables", values.length > 0 ? values : "none"],
  ];
  const terms = facts.map(([term, fact]) => h("div", {}, h("dt.hint", {}, term), h("dd", {}, fact)));
  return h("dl.card", { id: "basis" }, terms);
}

/** @param {Basis["commit"]} commit */
function commitView(commit) {
  if (!commit) return "not known";
  if ("error" in commit) return prose(`not known: ${commit.error}`);
  const { id, changes } = commit;
  if (!id) return "none";
  return [h("code", { title: id }, id.slice(0, 12)), changes && h("span", {}, badge("warn", "dirty"), ` ${changes}`)];
}

/**
 * @param {Run} run
 * @param {Result} result
 */
export function signaturesCard(run, { signatures = [], unchecked_signatures: unchecked = [] }) {
  if (signatures.length + unchecked.length === 0) return null;
  const checked = signatures.map(({ role, key, comment, dirty }) => {
    const deed = role === "signer" ? "Signed by " : "Rebuilt by ";
    return h("p", {}, deed, h("code", {}, `${key} ${comment}`), dirty && badge("warn", "from a dirty tree"));
  });
  const others = unchecked.length > 0 && [
    h("p", {}, "These were not checked, since no key was given for them:"),
    fileList(unchecked.map((file) => run.shorten(file))),
  ];
  return card("signatures", "Signatures", checked, others);
}

/**
 * @param {Run} run
 * @param {Result} result
 */
export function materialsCard(run, result) {
  const { sources, accepted = [], other_tools: otherTools = [] } = result;
  if (!sources) return null;
  const rows = trustedInputs(run, result).map(([name, digest, files]) => {
    const listed =
      files && h("details", {}, h("summary", {}, `${count(files.length, "file")} in ${name}`), fileList(files));
    return h("tr", {}, h("td", {}, listed ?? name), h("td", {}, digestLine(digest, `the digest of ${name}`)));
  });
  const acceptances = accepted.map(({ files, why }) =>
    h("details.accepted", {}, h("summary", {}, `${count(files.length, "file")}: ${why}`), fileList(files)),
  );
  return h(
    "details.card",
    { id: "materials", open: run.task === "verify" || accepted.length > 0 },
    h("summary", {}, h("h2", {}, "What was trusted")),
    accepted.length > 0 && [h("h3", {}, "Accepted by the manifest"), acceptances],
    otherTools.length > 0 && [h("h3", {}, "Other tools than the release was built with"), fileList(otherTools)],
    table(["Input", "SHA-256"], rows),
  );
}

/**
 * @param {Run} run
 * @param {Result} result
 */
function trustedInputs(run, { manifest = "", sources = "", setup, seeds = [], stages = [], tools = [], outside = [] }) {
  return /** @type {[name: string, digest: string, files?: string[]][]} */ ([
    ["the manifest", manifest],
    ["the sources", sources],
    ...(setup ? [["what [[setup]] built", setup.digest]] : []),
    ...seeds.map(({ name, digest }) => [`the seed ${name}`, digest]),
    ...stages.slice(0, 1).map((stage) => ["stage 0", stage.digest]),
    ...tools.map(({ name, paths, digest }) => [paths.length === 1 ? run.shorten(paths[0]) : name, digest]),
    ...outside.map(({ folder, digest, files }) => [folder, digest, Object.keys(files)]),
  ]);
}
