// The commands: their buttons, what they are for, and how to type them.

import { card, commandLine, h } from "./dom.js";
import { capitalised } from "./format.js";

const PURPOSES = {
  bootstrap: "Builds the compiler with itself, and proves that it comes out the same, bit for bit.",
  repro: "Rebuilds it with another path, clock, locale and more, and names what changes it.",
  dist: "Writes release archives of the proven compiler, with checksums and provenance.",
  install: "Copies the proven compiler to the install folder.",
  clean: "Removes the stages and the logs, and empties the cache.",
};

/**
 * They are never `disabled`, which would take the focus away from the one that was pressed.
 * @param {boolean} isRunning
 */
export function taskButtons(isRunning) {
  const buttons = Object.entries(PURPOSES).map(([task, title]) =>
    h(
      task === "bootstrap" ? "button.primary" : "button",
      { id: `start-${task}`, type: "button", title, "data-start": task, "aria-disabled": String(isRunning) },
      capitalised(task),
    ),
  );
  const cancel = { id: "cancel", type: "button", "data-cancel": true, "aria-disabled": String(!isRunning) };
  return [buttons, h("button.danger", cancel, "Cancel")];
}

/** @param {Project} project */
export function welcome(project) {
  const purposes = Object.entries(PURPOSES).map(([task, purpose]) => [
    h("dt", {}, capitalised(task)),
    h("dd", {}, purpose, h("code", {}, project.commands[task])),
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
  return [
    h("h2", {}, "In a terminal"),
    Object.keys(PURPOSES).map((task) => commandLine(commands[task], `the ${task} command`)),
  ];
}
