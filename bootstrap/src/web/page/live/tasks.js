// The commands: their buttons, what they are for, and how to type them.

import { h } from "../common/dom.js";
import { capitalised } from "../common/format.js";
import { button, card, commandLine } from "../common/parts.js";
import { bisectionOf } from "../run/bisect.js";
import { NO_ANSWER } from "../run/run.js";

/** @import { Run } from "../run/run.js" */

const PURPOSES = {
  bootstrap: "Builds the compiler with itself, and proves that it comes out the same, bit for bit.",
  bisect: "Names the function that was miscompiled, when a stage crashes or does not settle.",
  repro: "Rebuilds it with another path, clock, locale and more, and names what changes it.",
  verify: "Says whether a compiler, folder or archive is exactly what the sources produce.",
  dist: "Writes release archives of the proven compiler, with checksums and provenance.",
  install: "Copies the proven compiler to the install folder.",
  clean: "Removes the stages and the logs, and empties the cache.",
};

/**
 * They are never `disabled`, which would take the focus away from the one that was pressed.
 * @param {boolean} mayStart
 * @param {boolean} mayCancel
 */
export function taskButtons(mayStart, mayCancel) {
  const buttons = Object.entries(PURPOSES).map(([task, title]) =>
    button(
      task === "bootstrap" ? "primary" : "",
      { id: `start-${task}`, title, "data-start": task, "aria-disabled": String(!mayStart) },
      capitalised(task),
    ),
  );
  const cancel = { id: "cancel", "data-cancel": true, "aria-disabled": String(!mayCancel) };
  return [buttons, button("danger", cancel, "Cancel")];
}

/**
 * The button on the banner of a run whose compiler may have been miscompiled.
 * @param {Run} run
 * @param {boolean} mayStart
 */
export function bisectOffer(run, mayStart) {
  const { error, verdict = "" } = run.ending?.document ?? {};
  const hasCrashed = /^(stage[1-9]|test)/.test(error?.failure?.action.stage ?? "");
  const isUnsettled = ["late", "diverged", "no-fixpoint"].includes(verdict);
  const isOpen = run.task === "bisect" ? run.ending?.code === NO_ANSWER : hasCrashed || isUnsettled;
  const control = { id: "offer-bisect", "data-start": "bisect", "aria-disabled": String(!mayStart) };
  return isOpen && button("", control, bisectionOf(run) ? "Bisect again…" : "Bisect…");
}

/** @param {Project} project */
export function welcome(project) {
  const purposes = Object.entries(PURPOSES).map(([task, purpose]) => [
    h("dt", {}, capitalised(task)),
    h("dd", {}, purpose),
  ]);
  return card(
    "welcome",
    `Build ${project.name}`,
    h(
      "p",
      {},
      "Press ",
      h("strong", {}, "Bootstrap"),
      ". Stage 0 builds stage 1 from the sources, stage 1 builds stage 2, and stage 2 builds stage 3. ",
      "When the last two are identical, the compiler has reached its fixpoint.",
    ),
    h("dl", {}, purposes),
  );
}

/** @param {Project} project */
export function commandList({ commands }) {
  const tasks = Object.keys(PURPOSES).filter((task) => task in commands);
  return [h("h2", {}, "In a terminal"), tasks.map((task) => commandLine(commands[task], `the ${task} command`))];
}
