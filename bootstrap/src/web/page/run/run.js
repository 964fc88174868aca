// Folds a run's events into stages and actions. It draws nothing.

import { fromRoot } from "../common/format.js";

export const NO_ANSWER = 2;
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
    /** @type {Map<number, Action>} Those that ran. */
    this.actions = new Map();
    /** @type {Map<number, Action>} Those that the cache answered, as far as a lineage names them. */
    this.cachedActions = new Map();
    /** @type {Map<string, Lineage>} That of the first build of each stage. */
    this.lineages = new Map();
    /** @type {Trial[]} */
    this.trials = [];
    this.absorb(news);
  }

  /** @param {News} news */
  absorb(news) {
    for (const event of news.events) this.#apply(event, this.eventCount++);
    this.project = news.project;
    this.ending = news.ending;
    this.seconds = news.ending?.at ?? news.now;
    if (!news.ending) return;
    this.#abandonStage(news.ending.at);
    for (const trial of this.trials) if (trial.state === "running") trial.state = "stopped";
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
        const counts = { actions: null, cached: 0, remoteHits: 0, done: 0, failed: false };
        const steps = event.steps.map((name, index) => ({ name, script: event.scripts?.[index], ...counts }));
        return this.#round.stages.push({ id: event.stage, steps, start: at, end: null, state: "running" });
      }
      case "step-started": {
        const step = stage?.steps.find(({ name }) => name === event.step);
        return step && Object.assign(step, { actions: event.actions, cached: event.cached });
      }
      case "action-started": {
        const { action, reasons, log, worker, of_seed } = event;
        const steps = (stage ?? this.stages.findLast(({ id }) => id === action.stage))?.steps;
        // The scripts are this manifest's, and a seed revision has its own.
        const script = of_seed ? undefined : steps?.find(({ name }) => name === action.step)?.script;
        const known = { ...action, id: position, reasons, log, worker, script };
        return this.actions.set(position, { ...known, start: at, end: null, state: "running" });
      }
      case "action-finished":
        return this.#finishAction(event.id, event.succeeded ? "done" : event.stopped ? "stopped" : "failed", at);
      case "stage-finished":
        return stage && Object.assign(stage, { end: at, state: "done", report: event });
      case "stage-traced":
        return this.#addLineage(event, position);
      case "trial-started":
        this.#abandonStage(at);
        return this.trials.push({ number: event.number, description: event.description, state: "running" });
      case "trial-finished": {
        const state = event.shows_fault === null ? "broken" : event.shows_fault ? "fault" : "sound";
        return Object.assign(this.trials.findLast(({ number }) => number === event.number) ?? {}, { state });
      }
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
   * It is about the latest stage, and tells where each action ran and where its trace is kept.
   * @param {RunEvent & { event: "stage-traced" }} event
   * @param {number} position
   */
  #addLineage({ stage: id, groups, unwatched, of_seed, ...event }, position) {
    const { start = 0, steps = [] } = this.stages.at(-1) ?? {};
    const key = (/** @type {ActionId} */ { step, input }) => `${step}\0${input}`;
    const own = [...this.actions.values()].filter((action) => action.start >= start);
    const ran = new Map(own.map((action) => [key(action), action]));
    const actions = event.actions.map((named, index) => {
      const step = steps.find(({ name }) => name === named.step);
      if (step && named.remote === "hit") step.remoteHits += 1;
      const action = ran.get(key(named)) ?? this.#addCached(named, step?.script);
      return Object.assign(action, { remote: named.remote, trace: { event: position, index } });
    });
    if (!of_seed && !this.lineages.has(id)) this.lineages.set(id, { stage: id, groups, unwatched, actions });
  }

  /**
   * @param {ActionId} named
   * @param {string | undefined} script
   */
  #addCached(named, script) {
    const id = -1 - this.cachedActions.size;
    /** @type {Action} */
    const action = { ...named, id, script, reasons: [], log: "", worker: 0, start: 0, end: 0, state: "cached" };
    this.cachedActions.set(id, action);
    return action;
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
