// The search for a miscompile: its trials as they come, and then the culprits.

import { h } from "../common/dom.js";
import { count, duration, prose } from "../common/format.js";
import { badge, card, commandLine } from "../common/parts.js";
import { diffView } from "./diff.js";

/** @import { Run } from "./run.js" */

/** @type {Record<Trial["state"], [Tone, string]>} */
const TRIAL_STATES = {
  running: ["busy", "trying"],
  fault: ["bad", "fault"],
  sound: ["good", "no fault"],
  broken: ["warn", "does not build"],
  stopped: ["plain", "stopped"],
};

/**
 * `bisect` answers with this, and `bootstrap` has it under a key.
 * @param {Run} run
 */
export function bisectionOf(run) {
  const result = run.ending?.document;
  return result?.culprits ? /** @type {Bisection} */ (result) : result?.bisect;
}

/** @param {Run} run */
export function culpritCards(run) {
  return bisectionOf(run)?.culprits.map((culprit, index) => {
    const { unit, functions, narrowed, command, outputs, evidence, show } = culprit;
    const names = narrowed && functions.length > 0 ? `\`${functions.join("`, `")}\` in ` : "";
    return card(
      `culprit-${index}`,
      prose(`Miscompiled: ${names}\`${unit}\``),
      commandLine(command, `the call that compiles ${unit}`),
      outputs.length > 0 ? diffView(evidence.diff) : h("p", {}, "No file that it writes was seen to differ."),
      !narrowed && h("p.hint", {}, "These could not be tried one by one, so some of them may not matter."),
      outputs.length > 0 && [h("h3", {}, "The whole difference"), commandLine(show, "the command that shows it")],
    );
  });
}

/** @param {Run} run */
export function searchCard(run) {
  if (run.trials.length === 0) return null;
  const bisection = bisectionOf(run);
  const facts = [count(run.trials.length, "trial"), bisection && duration(bisection.seconds)];
  return card(
    "search",
    ["The search ", h("span.hint", {}, facts.filter(Boolean).join(" in "))],
    h(
      "p.hint",
      {},
      "Each trial mixes the work of a good and a suspect compiler. A bar is the suspect's share. ",
      bisection?.good && prose(`The good one is ${bisection.good}.`),
    ),
    h("ol.trials", {}, run.trials.map(trialItem)),
  );
}

/** @param {Trial} trial */
function trialItem({ description, state }) {
  const [tone, word] = TRIAL_STATES[state];
  const [, part = 0, whole = 1] = description.match(/ (\d+) of (?:the )?(\d+) /) ?? [];
  const share = h("span", { style: `width: ${(100 * Number(part)) / Number(whole)}%` });
  return h(`li.${tone}`, {}, h("span", {}, description), h("div.share", {}, share), badge(tone, word));
}
