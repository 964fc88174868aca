// The dialog with one action's output, which follows it while it runs.

import { actionName, stateBadge } from "./actions.js";
import { byId, h, onClick, show } from "./dom.js";
import { duration, stageName, withoutColours } from "./format.js";

/** @import { Run } from "./run.js" */
/** @typedef {(run: Run, action: Action) => Promise<string>} ReadLog */

export class LogDialog {
  #dialog = /** @type {HTMLDialogElement} */ (byId("log"));
  #readLog;
  /** @type {{ run: Run, action: Action } | undefined} */
  #subject;

  /** @param {ReadLog} readLog */
  constructor(readLog) {
    this.#readLog = readLog;
    onClick("close", () => this.#dialog.close());
    // Its content fills it, so a click on the dialog itself is one on the backdrop.
    this.#dialog.addEventListener("mousedown", ({ target }) => target === this.#dialog && this.#dialog.close());
  }

  /**
   * @param {Run} run
   * @param {Action} action
   */
  async open(run, action) {
    this.#subject = { run, action };
    this.#dialog.replaceChildren();
    await this.#draw();
    this.#dialog.showModal();
    byId("output").scrollTop = byId("output").scrollHeight;
  }

  /** @param {Run} run */
  async refresh(run) {
    if (!this.#dialog.open) return;
    if (run !== this.#subject?.run) return this.#dialog.close();
    const output = byId("output");
    const wasAtEnd = output.scrollHeight - output.scrollTop - output.clientHeight < 4;
    await this.#draw();
    if (wasAtEnd) output.scrollTop = output.scrollHeight;
  }

  async #draw() {
    const subject = this.#subject;
    if (!subject) return;
    const { run, action } = subject;
    const text = withoutColours(await this.#readLog(run, action).catch(({ message }) => `[${message}]`));
    if (subject !== this.#subject) return;
    const silence = action.state === "running" ? "No output yet." : "It printed nothing.";
    show(
      this.#dialog,
      h(
        "header",
        {},
        h("h2", { id: "log-title" }, `${stageName(action.stage)}: ${actionName(action)}`, stateBadge(action.state)),
        h("button", { type: "button", "data-close": true }, "Close"),
        h("p.hint", {}, `${duration(run.lengthOf(action))}. It ran because ${action.reasons.join("; ")}.`),
      ),
      h("pre", { id: "output", tabindex: 0, autofocus: true }, text || h("span.hint", {}, silence)),
      text && h("footer.hint", {}, "The whole log of its latest run: ", h("code", {}, run.shorten(action.log))),
    );
  }
}
