// The dialog with one action's command and output, which follows it while it runs.

import { byId, h, show } from "../common/dom.js";
import { asOnTerminal, duration, stageName } from "../common/format.js";
import { button, openDialog } from "../common/parts.js";
import { actionName, stateBadge } from "./actions.js";

/** @import { Run } from "./run.js" */
/**
 * What a run's events do not hold. The live page asks its server, and a report has it inside.
 * @typedef {object} Source
 * @property {(run: Run, action: Action) => Promise<string>} readLog The end of a log.
 * @property {(run: Run, action: Action) => string | undefined} wholeLog The address of all of it.
 */

const CUT_SHORT = /^\[the first \d+ bytes are left out\]/;

export class LogDialog {
  #dialog = /** @type {HTMLDialogElement} */ (byId("log"));
  #source;
  /** @type {{ run: Run, action: Action, isFinal?: boolean } | undefined} */
  #subject;

  /** @param {Source} source */
  constructor(source) {
    this.#source = source;
  }

  /**
   * @param {Run} run
   * @param {Action} action
   */
  async open(run, action) {
    this.#subject = { run, action };
    this.#dialog.replaceChildren();
    await this.#draw();
    openDialog(this.#dialog);
    byId("output").scrollTop = byId("output").scrollHeight;
  }

  /**
   * One action may have failed in several of `repro`'s builds, and only its output tells them apart.
   * @param {Run} run
   * @param {Failure} failure
   */
  async openFailure(run, { action: { stage, step, input }, tail }) {
    const failed = [...run.actions.values()].filter(
      (other) => other.state === "failed" && other.stage === stage && other.step === step && other.input === input,
    );
    const logs = await Promise.all(failed.map((action) => this.#read(run, action)));
    const action = failed.findLast((_, index) => logs[index].includes(asOnTerminal(tail))) ?? failed.at(-1);
    if (action) await this.open(run, action);
  }

  /** @param {Run} run */
  async refresh(run) {
    // The log of another run stays as it is until the user has read it.
    if (!this.#dialog.open || run !== this.#subject?.run || this.#subject.isFinal) return;
    const output = byId("output");
    const wasAtEnd = output.scrollHeight - output.scrollTop - output.clientHeight < 4;
    await this.#draw();
    if (wasAtEnd) output.scrollTop = output.scrollHeight;
  }

  /**
   * @param {Run} run
   * @param {Action} action
   */
  async #read(run, action) {
    return asOnTerminal(await this.#source.readLog(run, action).catch(({ message }) => `[${message}]`));
  }

  async #draw() {
    const subject = this.#subject;
    if (!subject) return;
    const { run, action } = subject;
    subject.isFinal = action.state !== "running";
    const text = await this.#read(run, action);
    if (subject !== this.#subject) return;
    const silence = action.state === "running" ? "No output yet." : "It printed nothing.";
    const script = run.scriptOf(action)?.trimEnd();
    show(
      this.#dialog,
      h(
        "header",
        {},
        h("h2", { id: "log-title" }, `${stageName(action.stage)}: ${actionName(action)}`, stateBadge(action.state)),
        button("", { "data-close": true }, "Close"),
        h("p.hint", {}, `${duration(run.lengthOf(action))}. It ran because ${action.reasons.join("; ")}.`),
      ),
      script && h("details", { open: true }, h("summary", {}, "Command"), h("pre", { id: "script" }, script)),
      h("pre", { id: "output", tabindex: 0, autofocus: true }, text || h("span.hint", {}, silence)),
      CUT_SHORT.test(text) && h("footer", {}, this.#wayToWholeLog(run, action)),
    );
  }

  /**
   * @param {Run} run
   * @param {Action} action
   */
  #wayToWholeLog(run, action) {
    const href = this.#source.wholeLog(run, action);
    if (href) return ["This is its end. ", h("a", { id: "whole-log", href, target: "_blank" }, "Open the whole log")];
    return ["It is too long for this report. Its latest run's log is ", h("code", {}, run.shorten(action.log)), "."];
  }
}
