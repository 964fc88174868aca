// Starts the page of `--report`, from the run that is written into it.

import { byId, show } from "./common/dom.js";
import { Run } from "./run/run.js";
import { RunView } from "./run/view.js";

/** @type {News & { logs: Record<number, string>, whole_logs: Record<number, string>, traces: Record<number, string> }} */
const recorded = JSON.parse(byId("data").textContent ?? "");

const view = new RunView({
  readLog: async (_, action) => recorded.logs[action.id] ?? "",
  wholeLog(_, action) {
    const text = recorded.whole_logs[action.id];
    return text && URL.createObjectURL(new Blob([text], { type: "text/plain; charset=utf-8" }));
  },
  readTraces: async (_, event) => JSON.parse(recorded.traces[event] ?? "null"),
});

show(byId("name"), recorded.project?.name);
view.draw(new Run(recorded));
