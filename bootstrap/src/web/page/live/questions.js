// The dialog that asks what a command needs before it starts.

import { byId, h, show } from "../common/dom.js";
import { capitalised, fromRoot, size } from "../common/format.js";
import { button, openDialog, problemView, table } from "../common/parts.js";
import { get, post } from "./api.js";
import { checkBox, field, textBox } from "./fields.js";

/** @type {Record<string, (project: Project) => Child | Promise<Child>>} */
export const QUESTIONS = { bisect: bisectQuestions, verify: verifyQuestions, clean: cleanQuestion };

/**
 * @param {string} task
 * @param {Project} project
 * @param {(order: Order) => Promise<void>} start
 */
export async function ask(task, project, start) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("question"));
  const title = h("h2", { id: "question-title" }, capitalised(task));
  const refusal = h("div.refusal", { id: "question-refusal", role: "alert" });
  const buttons = [
    button("", { "data-close": true, autofocus: task === "clean" }, "Cancel"),
    h("button.primary", { id: "confirm" }, capitalised(task)),
  ];
  const parts = [title, await QUESTIONS[task](project), refusal, h("p.buttons", {}, buttons)];
  const form = /** @type {HTMLFormElement} */ (h("form", {}, parts, h("datalist", { id: "paths" })));
  form.addEventListener("focusin", suggestPaths);
  form.addEventListener("input", (event) => {
    const { id, value } = /** @type {HTMLInputElement} */ (event.target);
    sessionStorage.setItem(id, value);
    show(refusal);
    suggestPaths(event);
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const given = [...form.querySelectorAll("input")].map(({ name, value, checked, type }) => [
      name,
      type === "checkbox" ? checked : value.trim(),
    ]);
    try {
      await start({ task, answers: Object.fromEntries(given.filter(([, value]) => value)) });
      dialog.close();
    } catch (problem) {
      show(refusal, problemView(/** @type {Problem} */ (problem)));
    }
  });
  dialog.replaceChildren(form);
  openDialog(dialog);
}

/** @param {Project} project */
function bisectQuestions({ offers }) {
  return [
    h("p", {}, "It mixes the work of a good compiler and the suspect one, until the fewest functions bring the fault."),
    field(
      "Good compiler",
      pathBox("good", { autofocus: true, placeholder: "the last proven one, else stage 0" }),
      "A compiler that works, or the folder of its stage.",
    ),
    field(
      "Script that fails",
      pathBox("command", { list: null, placeholder: "none: a stage fails, the stages differ or a test fails" }),
      "It runs in the project's folder, with `$compiler` and `$prev`.",
    ),
    offers.has_tests && checkBox({ id: "answer-test", name: "test" }, "The fault is that a test fails"),
  ];
}

/** @param {Project} project */
function verifyQuestions({ archives }) {
  const example = archives.length > 0 ? `dist/${archives[0].name}` : "a path";
  return [
    h("p", {}, "The compiler is rebuilt from stage 0 without the cache, and compared with yours, which is never run."),
    field(
      "Compiler, folder or archive",
      pathBox("file", { required: true, autofocus: true, placeholder: example }),
      "A relative path starts at the project's folder.",
    ),
    field(
      "Seed",
      pathBox("seed", { placeholder: "the manifest's" }),
      "Another program to start from, or a folder or archive to take as stage 0.",
    ),
    field(
      "Signer",
      pathBox("signer", { placeholder: "no signature is checked" }),
      "For an archive: a file of OpenSSH public keys, one of which must have signed the release.",
    ),
  ];
}

/** @param {Project} project */
async function cleanQuestion({ root }) {
  /** @type {Cleaning} */
  const { freed_bytes, removed, kept } = await get("cleaning");
  const name = (/** @type {string} */ path) => h("code", {}, fromRoot(root, path));
  const rows = removed.map(({ path, bytes }) => h("tr", {}, h("td", {}, name(path)), h("td.number", {}, size(bytes))));
  const others = kept.map((path) => h("li", {}, name(path)));
  return [
    h("p", {}, rows.length > 0 ? `This frees ${size(freed_bytes)}.` : "There is nothing to remove."),
    rows.length > 0 && h("div", { id: "removed" }, table(["What will go", "Size"], rows)),
    kept.length > 0 && h("div", { id: "kept" }, h("p.hint", {}, "These stay"), h("ul", {}, others)),
  ];
}

/**
 * What was typed into it is there again after a reload.
 * @param {string} name
 * @param {Attributes} attributes
 */
function pathBox(name, attributes) {
  const id = `answer-${name}`;
  return textBox({ id, name, list: "paths", value: sessionStorage.getItem(id), ...attributes });
}

/** @param {Event} event */
async function suggestPaths({ target }) {
  if (!(target instanceof HTMLInputElement && target.list)) return;
  const typed = target.value;
  /** @type {string[]} */
  const paths = await post("paths", typed).catch(() => []);
  const options = paths.filter((path) => path !== typed).map((value) => h("option", { value }));
  if (target.value === typed) target.list?.replaceChildren(...options);
}
