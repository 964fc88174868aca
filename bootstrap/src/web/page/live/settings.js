// The form of settings. It shows what is saved, but for the fields that the user is changing.
// Each field is saved by itself, when the user leaves it or the page.

import { byId, h, onClick, show } from "../common/dom.js";
import { prose } from "../common/format.js";
import { button } from "../common/parts.js";
import { checkBox, field, menu, textBox } from "./fields.js";

/** @typedef {{ edit: Edit, typed: string | boolean, refusal?: Problem, isSent?: boolean }} Draft */

export class SettingsForm {
  #form = /** @type {HTMLFormElement} */ (byId("choices"));
  /** @type {Project | undefined} */
  #project;
  /** @type {Map<string, Draft>} What is not saved, by the id of its field. */
  #drafts = new Map();
  #save;

  /** @param {(edit: Edit, isUrgent: boolean) => Promise<void>} save */
  constructor(save) {
    this.#save = save;
    this.#form.addEventListener("submit", (event) => event.preventDefault());
    this.#form.addEventListener("input", ({ target }) => this.#note(/** @type {HTMLInputElement} */ (target)));
    this.#form.addEventListener("change", ({ target }) => {
      this.#note(/** @type {HTMLInputElement} */ (target));
      this.flush();
    });
    // A field that is changed back fires no `change`.
    this.#form.addEventListener("focusout", () => this.flush());
    onClick("discard", (id) => {
      this.#drafts.delete(id);
      this.draw(this.#project);
      document.getElementById(id)?.focus();
    });
    addEventListener("beforeunload", (event) => {
      if ([...this.#drafts.values()].some((draft) => draft.refusal)) event.preventDefault();
      this.flush(true);
    });
  }

  /** @param {Project | undefined} project */
  draw(project) {
    this.#project = project;
    show(this.#form, project ? this.#fields(project) : h("p.hint", {}, "They are shown once the project can be read."));
  }

  /** Saves what has been typed. */
  flush(isUrgent = false) {
    for (const [id, draft] of this.#drafts) {
      if (draft.isSent) continue;
      draft.isSent = true;
      this.#save(draft.edit, isUrgent)
        .then(() => this.#drafts.get(id) === draft && this.#drafts.delete(id))
        .catch((refusal) => Object.assign(draft, { refusal }))
        .finally(() => this.draw(this.#project));
    }
  }

  /** Tries the refused ones again: what stood in their way may be gone. */
  retry() {
    for (const draft of this.#drafts.values()) if (draft.refusal) draft.isSent = false;
    this.flush();
  }

  /**
   * A field that `task` would use, and that does not show what is saved.
   * @param {string} task
   */
  obstacleTo(task) {
    const matters = (/** @type {string} */ id) => (id === "prefix" ? task === "install" : task !== "clean");
    return [...this.#drafts].find(([id, draft]) => draft.refusal && matters(id) && byId(id))?.[0];
  }

  /** @param {HTMLInputElement} control */
  #note({ id, type, checked, value, dataset: { setting = "", name } }) {
    const typed = type === "checkbox" ? checked : value;
    // A space may be part of a variable's value.
    const text = (setting === "variable" ? value : value.trim()) || null;
    this.#drafts.set(id, { typed, edit: { setting, name, value: type === "checkbox" ? checked : text } });
    this.draw(this.#project);
  }

  /** @param {Project} project */
  #fields({ offers, choices }) {
    // A saved value that the manifest has since dropped gets a field too, so that it can be cleared.
    const dropped = Object.keys(choices.variables)
      .filter((name) => !offers.variables.some((variable) => variable.name === name))
      .map((name) => ({ name, default: "", help: "The manifest no longer has it: clear it", choices: [] }));
    const targets = [...new Set([...offers.targets, ...choices.targets])];
    const profile = menu(this.#bind("profile", choices.profile), offers.profiles, "default");
    const jobs = textBox({ ...this.#bind("jobs", choices.jobs), inputmode: "numeric", placeholder: "one per CPU" });
    const prefix = textBox({ ...this.#bind("prefix", choices.prefix), placeholder: "such as ~/.local" });
    /** @type {(setting: string, label: string) => Child} */
    const switchBox = (setting, label) => this.#box(label, setting, choices.switches[setting]);
    return [
      h(
        "div.pair",
        {},
        (offers.profiles.length > 0 || choices.profile) && this.#field("Profile", profile),
        this.#field("Jobs", jobs),
      ),
      [...offers.variables, ...dropped].map((variable) => this.#variableField(variable, choices.variables)),
      targets.length > 0 &&
        h(
          "fieldset",
          { id: "targets" },
          h("legend", {}, "Targets"),
          targets.map((target) => this.#box(target, "target", choices.targets.includes(target), target)),
          h("p.hint", {}, "With none, Bootstrap builds for this machine, and Dist for all."),
        ),
      this.#field("Install folder", prefix),
      h("p.hint", {}, prose("Kept in `bootlace.local.toml`, which the command line reads too.")),
      h(
        "fieldset",
        { id: "switches" },
        h("legend", {}, "Just for now"),
        switchBox("no_cache", "Ignore the cache"),
        offers.has_tests && switchBox("test", "Test after the bootstrap"),
        offers.has_dist && switchBox("allow_dirty", "Release uncommitted changes"),
      ),
    ];
  }

  /**
   * @param {Variable} variable
   * @param {Record<string, string>} values
   */
  #variableField({ name, help, choices, default: fallback }, values) {
    const bound = this.#bind("variable", Object.hasOwn(values, name) ? values[name] : null, name);
    const control =
      choices.length > 0 ? menu(bound, choices, `default (${fallback})`) : textBox({ ...bound, placeholder: fallback });
    return this.#field(h("code", {}, name), control, help);
  }

  /**
   * The attributes of the control for one setting.
   * @param {string} setting
   * @param {string | number | boolean | null} saved
   * @param {string} [name] Which variable or target.
   */
  #bind(setting, saved, name) {
    const id = name ? `${setting}-${name}` : setting;
    const draft = this.#drafts.get(id);
    const invalid = draft?.refusal && "true";
    return { id, value: draft?.typed ?? saved, "data-setting": setting, "data-name": name, "aria-invalid": invalid };
  }

  /**
   * @param {Child} label
   * @param {HTMLElement} control
   * @param {string | null} [help]
   */
  #field(label, control, help) {
    return field(label, control, help, this.#refusal(control.id));
  }

  /**
   * @param {string} label
   * @param {string} setting
   * @param {boolean} saved
   * @param {string} [name]
   */
  #box(label, setting, saved, name) {
    const { value: checked, ...bound } = this.#bind(setting, saved, name);
    return [checkBox({ ...bound, checked }, label), this.#refusal(bound.id)];
  }

  /** @param {string} id */
  #refusal(id) {
    const refusal = this.#drafts.get(id)?.refusal;
    if (!refusal) return null;
    const why = [refusal.message, refusal.help].filter(Boolean).join("; ");
    const discard = button("quiet", { "data-discard": id }, "Discard");
    return h("p.refusal", { id: `refusal-${id}`, role: "alert" }, h("strong", {}, "Not saved: "), prose(why), discard);
  }
}
