// The dialog with one action's command, processes and output, which follows it while it runs.

import { byId, h, show } from "../common/dom.js";
import { asOnTerminal, duration, stageName } from "../common/format.js";
import { button, openDialog } from "../common/parts.js";
import { actionName, remoteBadge, stateBadge } from "./actions.js";
import { traceView } from "./trace.js";

/** @import { Run } from "./run.js" */
/**
 * What a run's events do not hold. The live page asks its server, and a report has it inside.
 * @typedef {object} Source
 * @property {(run: Run, action: Action) => Promise<string>} readLog The end of a log.
 * @property {(run: Run, action: Action) => string | undefined} wholeLog The address of all of it.
 * @property {(run: Run, event: number) => Promise<Traces | null>} readTraces Null if there was no room for them.
 */

/** @type {Partial<Record<State, string>>} */
const SILENCES = { running: "No output yet.", cached: "It did not run, so it has no log." };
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
    if (action.state === "cached") return "";
    return asOnTerminal(await this.#source.readLog(run, action).catch(({ message }) => `[${message}]`));
  }

  /**
   * @param {Run} run
   * @param {Action} action
   */
  async #trace(run, { trace }) {
    if (!trace) return null;
    const traces = await this.#source.readTraces(run, trace.event).catch(() => null);
    return traces ? traceView(traces, trace.index) : h("p.hint", {}, "Its processes were not kept.");
  }

  async #draw() {
    const subject = this.#subject;
    if (!subject) return;
    const { run, action } = subject;
    // Its trace comes when its stage is finished.
    subject.isFinal = action.trace !== undefined || run.ending !== null;
    const [text, trace] = await Promise.all([this.#read(run, action), this.#trace(run, action)]);
    if (subject !== this.#subject) return;
    const silence = SILENCES[action.state] ?? "It printed nothing.";
    const script = action.script?.trimEnd();
    const name = `${stageName(action.stage)}: ${actionName(action)}`;
    const why = `${duration(run.lengthOf(action))}. It ran because ${action.reasons.join("; ")}.`;
    show(
      this.#dialog,
      h(
        "header",
        {},
        h("h2", { id: "log-title" }, name, stateBadge(action.state), remoteBadge(action)),
        button("", { "data-close": true }, "Close"),
        action.state !== "cached" && h("p.hint", {}, why),
      ),
      script && h("details", { open: true }, h("summary", {}, "Command"), h("pre", { id: "script" }, script)),
      trace,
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
