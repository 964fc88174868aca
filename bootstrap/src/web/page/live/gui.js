// Starts the live page, and keeps it in step with the server, which holds the runs and the settings.

import { byId, h, onClick, show } from "../common/dom.js";
import { problemView } from "../common/parts.js";
import { archiveList } from "../run/hashes.js";
import { Run } from "../run/run.js";
import { RunView } from "../run/view.js";
import { address, get, post, UNREACHABLE } from "./api.js";
import { doctorPanel } from "./doctor.js";
import { lastWorkButton, runButtons } from "./history.js";
import { ask, QUESTIONS } from "./questions.js";
import { SettingsForm } from "./settings.js";
import { bisectOffer, commandList, taskButtons, welcome } from "./tasks.js";

const BUSY_POLL_MS = 200;
const IDLE_POLL_MS = 1000;
/** The page rests this many times as long as it worked, so that it takes no processor from a build. */
const REST = 10;

const state = {
  /** @type {Project | undefined} */
  project: undefined,
  /** @type {Problem | undefined} Why the project cannot be read. */
  fault: undefined,
  /** @type {Problem | undefined} Why the last press of a button came to nothing. */
  refusal: undefined,
  /** @type {Diagnosis | null} */
  diagnosis: null,
  /** @type {RunSummary[]} */
  runs: [],
  /** @type {Run | undefined} */
  latest: undefined,
  /** @type {Run | undefined} An earlier run that the user has chosen to see. */
  earlier: undefined,
  isStarting: false,
};

const view = new RunView({
  readLog: async (run, action) => (await get("log", { run: run.number, action: action.id })) ?? "",
  wholeLog: (run, action) => address("whole-log", { run: run.number, action: action.id }),
  readTraces: (run, event) => get("traces", { run: run.number, event }),
});
const settings = new SettingsForm((edit, isUrgent) => {
  const save = async () => absorbProject(await post("edit", edit));
  return isUrgent ? save() : enqueue(save);
});

let queue = Promise.resolve();
let examination = Promise.resolve();
let examinationsAsked = 0;

/**
 * Requests go one at a time, so that a button sees the setting that was typed just before it.
 * @param {() => Promise<void>} work
 */
function enqueue(work) {
  const done = queue.then(work);
  queue = done.catch(() => {});
  return done;
}

function isRunning() {
  return state.latest !== undefined && !state.latest.ending;
}

function shownRun() {
  return state.earlier ?? state.latest;
}

function drawFrame() {
  const { project, fault, refusal, diagnosis, runs } = state;
  const problem = fault ?? refusal;
  const archives = project?.archives ?? [];
  show(byId("name"), project?.name);
  show(byId("tasks"), taskButtons(!isRunning() && !fault, isRunning()));
  show(byId("problem"), problem && problemView(problem));
  show(byId("runs"), runButtons(runs, shownRun()?.number));
  show(byId("doctor"), doctorPanel(diagnosis, fault !== undefined));
  show(byId("release"), archives.length > 0 && [h("h2", {}, "Archives in dist/"), archiveList(archives)]);
  show(byId("commands"), project && commandList(project));
  settings.draw(project);
  if (!shownRun()) show(byId("run"), project && welcome(project));
}

function drawRun() {
  const run = shownRun();
  const hasEnded = run?.ending && run.stages.length > 0;
  const lastWork = hasEnded && lastWorkButton(state.runs, run.number);
  if (run) view.draw(run, { lastWork, offers: bisectOffer(run, !isRunning()) });
  drawFrame();
}

/** @param {Project} project */
function absorbProject(project) {
  const [wasBroken, isNew] = [state.fault !== undefined, JSON.stringify(project) !== JSON.stringify(state.project)];
  if (!wasBroken && !isNew) return;
  Object.assign(state, { project, fault: undefined, refusal: undefined }, wasBroken && { diagnosis: null });
  drawFrame();
  examineMachine();
  if (wasBroken) settings.retry();
}

/** @param {News | null} news */
function absorbNews(news) {
  const { latest } = state;
  if (!news || (news.number === latest?.number && !isRunning())) return;
  if (latest && news.number === latest.number) latest.absorb(news);
  else Object.assign(state, { latest: new Run(news), earlier: undefined });
  state.runs = news.runs ?? [];
  if (news.ending) state.refusal = undefined;
  drawRun();
  if (news.ending) examineMachine();
}

/** It may take seconds, so nothing waits for it, and of the requests that pile up only the last is sent. */
function examineMachine() {
  const ticket = ++examinationsAsked;
  examination = examination.then(async () => {
    if (ticket !== examinationsAsked) return;
    state.diagnosis = await get("doctor").catch(() => null);
    drawFrame();
  });
}

async function fetchNews() {
  absorbNews(await get("run", { run: state.latest?.number ?? 0, known: state.latest?.eventCount ?? 0 }));
}

async function fetchProject() {
  try {
    absorbProject(await get("project"));
  } catch (fault) {
    state.fault = /** @type {Problem} */ (fault);
    drawFrame();
  }
}

async function fetchChanges() {
  const run = shownRun();
  if (!run?.ending || run.task === "clean" || run.wasCancelled) return;
  /** @type {string[]} */
  const changes = await get("changes", { run: run.number });
  if (changes.join() === run.changes.join()) return;
  run.changes = changes;
  drawRun();
}

/**
 * @param {() => Promise<void>} work
 * @param {() => number} pause
 */
async function repeat(work, pause) {
  const started = performance.now();
  // `fetchProject` says when the server is gone.
  await work().catch((problem) => problem === UNREACHABLE || reportError(problem));
  setTimeout(() => repeat(work, pause), Math.max(pause(), REST * Math.min(performance.now() - started, 1000)));
}

/**
 * A command never runs with other settings than the form shows.
 * @param {string} task
 */
function checkSettings(task) {
  const id = settings.obstacleTo(task) ?? (task === "install" && !state.project?.choices.prefix && "prefix");
  if (!id) return;
  byId(id).focus();
  if (!byId(id).ariaInvalid) throw { message: "choose an install folder first" };
  throw { message: "a setting is not saved", help: "correct it, or press Discard under it" };
}

/** @param {Order} order */
async function start(order) {
  if (state.isStarting) return;
  state.isStarting = true;
  try {
    await enqueue(() => post("start", order).then(fetchNews));
    scrollTo({ top: 0 });
  } finally {
    state.isStarting = false;
  }
}

/** @param {string} task */
async function press(task) {
  settings.retry();
  await enqueue(fetchProject);
  if (!state.project || state.fault) return;
  checkSettings(task);
  await (task in QUESTIONS ? ask(task, state.project, start) : start(task));
}

/** @param {number} number */
async function showRun(number) {
  const news = number !== state.latest?.number && (await get("earlier", { run: number }));
  state.earlier = news ? new Run(news) : undefined;
  await fetchChanges();
  drawRun();
}

/**
 * Handles clicks on `data-NAME`, and shows why one is refused. A double click counts once.
 * @param {string} name
 * @param {(value: string) => Promise<void>} handle
 */
function onPress(name, handle) {
  onClick(name, async (value, { detail }) => {
    if (detail > 1) return;
    state.refusal = undefined;
    await handle(value).catch((problem) => Object.assign(state, { refusal: problem }));
    drawFrame();
  });
}

/** What was refused may have been mended by what the user did next. */
function dropRefusal() {
  state.refusal = undefined;
  drawFrame();
}

onPress("start", press);
onPress("cancel", () => enqueue(() => post("cancel").then(fetchNews)));
onPress("run", (number) => showRun(Number(number)));
onClick("discard", dropRefusal);
byId("choices").addEventListener("input", dropRefusal);
// A tool may have been installed while the page was out of sight.
addEventListener("focus", examineMachine);

drawFrame();
repeat(
  () => enqueue(fetchNews),
  () => (isRunning() ? BUSY_POLL_MS : IDLE_POLL_MS),
);
for (const work of [() => enqueue(fetchProject), fetchChanges])
  repeat(
    async () => (document.hidden ? undefined : work()),
    () => IDLE_POLL_MS,
  );
