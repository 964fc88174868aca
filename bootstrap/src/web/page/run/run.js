// Folds a run's events into stages and actions. It draws nothing.

import { fromRoot } from "../common/format.js";

export const INTERRUPTED = 130;

export class Run {
  /** @param {News} news */
  constructor(news) {
    this.number = news.number ?? 0;
    this.task = news.task;
    this.command = news.command;
    this.started = new Date(news.started * 1000);
    this.project = news.project;
    this.ending = news.ending;
    this.seconds = 0;
    this.eventCount = 0;
    /** What the run is trying, as it last said between two stages. */
    this.purpose = "";
    /** The lock that it is waiting for, in words. */
    this.awaited = "";
    /** @type {string[]} What has changed on disk since it began. Only the live page knows. */
    this.changes = [];
    /** @type {Round[]} */
    this.rounds = [{ notes: [], asides: [], stages: [] }];
    /** @type {Map<number, Action>} */
    this.actions = new Map();
    /** @type {Map<string, string>} The script of each step, by stage and name. */
    this.scripts = new Map();
    this.absorb(news);
  }

  /** @param {News} news */
  absorb(news) {
    for (const event of news.events) this.#apply(event, this.eventCount++);
    this.project = news.project;
    this.ending = news.ending;
    this.seconds = news.ending?.at ?? news.now;
    if (news.ending) this.#abandonStage(news.ending.at);
  }

  get wasCancelled() {
    return this.ending?.code === INTERRUPTED;
  }

  get stages() {
    return this.rounds.flatMap((round) => round.stages);
  }

  /** The stage that is being built. */
  get current() {
    const last = this.rounds.findLast((round) => round.stages.length > 0)?.stages.at(-1);
    return last?.state === "running" ? last : undefined;
  }

  /** @param {ActionId} action */
  scriptOf({ stage, step }) {
    return this.scripts.get(`${stage} ${step}`);
  }

  /** @param {Action | Stage} span */
  lengthOf(span) {
    return (span.end ?? this.seconds) - span.start;
  }

  /** @param {string} path */
  shorten(path) {
    return fromRoot(this.project?.root, path);
  }

  /**
   * @param {RunEvent} event
   * @param {number} position
   */
  #apply(event, position) {
    const { at } = event;
    const stage = this.current;
    this.awaited = event.event === "waiting" ? event.message : "";
    switch (event.event) {
      case "note":
        return this.#addNote(event.message);
      case "stage-started": {
        this.#abandonStage(at);
        for (const [index, script] of (event.scripts ?? []).entries())
          this.scripts.set(`${event.stage} ${event.steps[index]}`, script);
        const steps = event.steps.map((name) => ({ name, actions: null, cached: 0, done: 0, failed: false }));
        return this.#round.stages.push({ id: event.stage, steps, start: at, end: null, state: "running" });
      }
      case "step-started": {
        const step = stage?.steps.find(({ name }) => name === event.step);
        return step && Object.assign(step, { actions: event.actions, cached: event.cached });
      }
      case "action-started": {
        const { action, reasons, log, worker } = event;
        const id = position;
        return this.actions.set(id, { ...action, id, reasons, log, worker, start: at, end: null, state: "running" });
      }
      case "action-finished":
        return this.#finishAction(event.id, event.succeeded ? "done" : event.stopped ? "stopped" : "failed", at);
      case "stage-finished":
        return stage && Object.assign(stage, { end: at, state: "done", report: event });
    }
  }

  get #round() {
    return this.rounds[this.rounds.length - 1];
  }

  /** @param {string} message */
  #addNote(message) {
    if (this.current?.steps.every((step) => !step.failed)) return this.#round.asides.push(message);
    if (this.#round.stages.length > 0) this.rounds.push({ notes: [], asides: [], stages: [] });
    this.#round.notes.push(message);
    this.purpose = message;
  }

  /**
   * @param {number} id
   * @param {State} state
   * @param {number} at
   */
  #finishAction(id, state, at) {
    const action = this.actions.get(id);
    if (!action) return;
    Object.assign(action, { end: at, state });
    const step = this.current?.steps.find(({ name }) => name === action.step);
    if (step && state === "done") step.done += 1;
    if (step && state === "failed") step.failed = true;
  }

  /**
   * No event says that a stage failed: it is still open when something else begins.
   * @param {number} at
   */
  #abandonStage(at) {
    const stage = this.current;
    if (stage) Object.assign(stage, { end: at, state: this.wasCancelled ? "stopped" : "failed" });
  }
}
