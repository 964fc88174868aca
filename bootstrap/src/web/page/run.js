// Folds a run's events into stages and actions. It draws nothing.

const INTERRUPTED = 130;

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
    /** The last event, if it is a note: what the run is waiting for, say. */
    this.latestNote = "";
    /** @type {Round[]} */
    this.rounds = [{ notes: [], asides: [], stages: [] }];
    /** @type {Map<number, Action>} */
    this.actions = new Map();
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

  /** @param {Action | Stage} span */
  lengthOf(span) {
    return (span.end ?? this.seconds) - span.start;
  }

  /**
   * `path` from the project's folder, if it lies below it.
   * @param {string} path
   */
  shorten(path) {
    const root = `${this.project?.root}/`;
    return path.startsWith(root) ? path.slice(root.length) : path;
  }

  /**
   * @param {RunEvent} event
   * @param {number} position
   */
  #apply(event, position) {
    const { at } = event;
    const stage = this.current;
    this.latestNote = event.event === "note" || event.event === "waiting" ? event.message : "";
    switch (event.event) {
      case "waiting":
      case "note":
        return this.#addNote(event.message);
      case "stage-started": {
        this.#abandonStage(at);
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
