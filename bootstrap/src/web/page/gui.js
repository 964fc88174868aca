// Starts the live page, and keeps it in step with the server, which holds all of its state.

import { get, post, UNREACHABLE } from "./api.js";
import { choiceFields, readChoices } from "./choices.js";
import { doctorPanel } from "./doctor.js";
import { byId, h, onClick, show } from "./dom.js";
import { prose } from "./format.js";
import { Run } from "./run.js";
import { commandList, taskButtons, welcome } from "./tasks.js";
import { RunView } from "./view.js";

const BUSY_POLL_MS = 200;
const IDLE_POLL_MS = 2000;

const form = /** @type {HTMLFormElement} */ (byId("choices"));
const view = new RunView(async (run, action) => (await get("log", { run: run.number, action: action.id })) ?? "");

/** @type {Project | undefined} */
let project;
/** @type {Run | undefined} */
let latest;
/** @type {Problem | undefined} */
let shownProblem;
let queue = Promise.resolve();
let examination = Promise.resolve();
let examinationsAsked = 0;
let hasUnsavedChoices = false;
let pollTimer = 0;

/**
 * Requests go one at a time, so that a button sees the setting that was typed just before it.
 * @param {() => Promise<void>} work
 */
function enqueue(work) {
  queue = queue.then(work).catch(showProblem);
}

/** @param {Problem} [problem] */
function showProblem(problem) {
  shownProblem = problem;
  if (!problem) return show(byId("problem"));
  const { message, place, help } = problem;
  const where = place && [h("code", {}, `${place.file}:${place.line}:${place.column}`), ": "];
  show(byId("problem"), h("p", {}, where, h("strong", {}, prose(message))), help && h("p", {}, prose(help)));
}

function isRunning() {
  return latest !== undefined && !latest.ending;
}

/** @param {Project} described */
function showProject(described) {
  project = described;
  showProblem();
  show(byId("name"), project.name);
  show(form, choiceFields(project));
  show(byId("commands"), commandList(project));
  if (!latest) show(byId("run"), welcome(project));
}

/** The manifest and the settings may have been edited while the page was out of sight. */
async function loadProject() {
  if (hasUnsavedChoices) return;
  /** @type {Project} */
  const described = await get("project");
  // A field that has been used keeps its content through an update.
  if (JSON.stringify(described) !== JSON.stringify(project)) form.replaceChildren();
  showProject(described);
}

async function saveChoices() {
  if (!project || !hasUnsavedChoices || !form.reportValidity()) return;
  showProject(await post("choices", readChoices(form, project.choices)));
  hasUnsavedChoices = false;
}

/** It may take seconds, so nothing waits for it, and of the requests that pile up only the last is sent. */
function examineMachine() {
  const ticket = ++examinationsAsked;
  examination = examination
    .then(async () => {
      if (ticket === examinationsAsked) show(byId("doctor"), doctorPanel(await get("doctor")));
    })
    .catch(showProblem);
}

async function poll() {
  clearTimeout(pollTimer);
  const started = performance.now();
  try {
    absorbNews(await get("run", { run: latest?.number ?? 0, known: latest?.eventCount ?? 0 }));
  } finally {
    // Drawing a large run must not take a processor from the build.
    const rest = Math.min(Math.max(BUSY_POLL_MS, 10 * (performance.now() - started)), IDLE_POLL_MS);
    pollTimer = setTimeout(() => enqueue(poll), isRunning() ? rest : IDLE_POLL_MS);
  }
}

/** @param {News | null} news */
function absorbNews(news) {
  if (shownProblem === UNREACHABLE) showProblem();
  const wasRunning = isRunning();
  if (!news || (news.number === latest?.number && !wasRunning)) return;
  if (latest && news.number === latest.number) latest.absorb(news);
  else latest = new Run(news);
  view.draw(latest);
  show(byId("tasks"), taskButtons(isRunning()));
  if (!isRunning()) examineMachine();
}

/** @param {string} task */
async function start(task) {
  if (isRunning()) return;
  await saveChoices();
  if (hasUnsavedChoices) return;
  if (task === "install" && project && !project.choices.prefix) {
    byId("prefix").focus();
    return showProblem({ message: "choose an install folder first" });
  }
  if (task === "clean" && !confirm("Remove the stages and the logs, and empty the cache?")) return;
  await post("start", task);
  showProblem();
  await poll();
  scrollTo({ top: 0 });
}

onClick("start", (task) => enqueue(() => start(task)));
onClick("cancel", () => enqueue(() => post("cancel").then(poll)));
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("change", () =>
  enqueue(() => {
    hasUnsavedChoices = true;
    return saveChoices().then(examineMachine);
  }),
);
addEventListener("focus", () => enqueue(() => loadProject().then(examineMachine)));

show(byId("tasks"), taskButtons(false));
show(byId("doctor"), doctorPanel(null));
enqueue(poll);
enqueue(() => loadProject().finally(examineMachine));
