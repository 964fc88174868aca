// What `doctor` found on this machine.

import { h } from "../common/dom.js";
import { prose } from "../common/format.js";
import { badge } from "../common/parts.js";

/**
 * @param {Diagnosis | null} diagnosis Null until `doctor` has had the project to itself.
 * @param {boolean} isBroken Whether the manifest or the settings cannot be read.
 */
export function doctorPanel(diagnosis, isBroken) {
  const title = h("h2", {}, "This machine");
  if (isBroken) return [title, h("p.hint", {}, "It is examined once the error above is mended.")];
  if (!diagnosis) return [title, h("p.hint", {}, "It is examined when no command is running.")];
  const { ready, checks, host, variables } = diagnosis;
  const missing = checks.filter((check) => check.required && !check.found);
  const others = checks.filter((check) => !missing.includes(check));
  const found = checks.filter((check) => check.found).length;
  const values = Object.entries(variables).map(([name, value]) => h("li", {}, h("code", {}, `${name} = ${value}`)));
  return [
    h("header", {}, title, ready ? badge("good", "ready") : badge("bad", "not ready")),
    h("ul.checks", {}, missing.map(checkItem)),
    h(
      "details",
      {},
      h("summary", {}, `${found} of ${checks.length} things found`),
      h("ul.checks", {}, others.map(checkItem), h("li", {}, h("code", {}, host)), values),
    ),
  ];
}

/** @param {Check} check */
function checkItem({ name, required, found, detail, help }) {
  const absence = required ? badge("bad", name === "manifest" ? "error" : "missing") : badge("warn", "optional");
  return h(
    "li",
    {},
    h("strong", {}, name),
    !found && absence,
    h("p.hint", {}, prose(detail)),
    help && h("p", {}, prose(help)),
  );
}
