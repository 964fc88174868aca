// Starts the page of `--report`, from the run that is written into it.

import { byId, show } from "./dom.js";
import { Run } from "./run.js";
import { RunView } from "./view.js";

/** @type {News & { logs: Record<number, string> }} */
const recorded = JSON.parse(byId("data").textContent ?? "");

show(byId("name"), recorded.project?.name);
new RunView(async (_, action) => recorded.logs[action.id] ?? "").draw(new Run(recorded));
