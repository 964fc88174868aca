// The form of settings: from a project to fields, and from fields to choices.

import { h } from "./dom.js";
import { prose } from "./format.js";

const VARIABLE_PREFIX = "variable-";

/** @param {Project} project */
export function choiceFields({ offers, choices }) {
  const { switches } = choices;
  // A saved value that the manifest has since dropped gets a field too, so that it can be cleared.
  const dropped = Object.keys(choices.variables)
    .filter((name) => !offers.variables.some((variable) => variable.name === name))
    .map((name) => ({ name, default: "", help: "The manifest no longer has it: clear it", choices: [] }));
  const jobs = { type: "number", min: 1, step: 1, placeholder: "one per CPU", value: choices.jobs };
  return [
    h(
      "div.pair",
      {},
      (offers.profiles.length > 0 || choices.profile) &&
        field("profile", "Profile", menu("profile", offers.profiles, choices.profile, "default")),
      field("jobs", "Jobs", h("input", { id: "jobs", name: "jobs", ...jobs })),
    ),
    [...offers.variables, ...dropped].map((variable) => variableField(variable, choices.variables)),
    targetBoxes([...new Set([...offers.targets, ...choices.targets])], choices.targets),
    field("prefix", "Install folder", textBox("prefix", choices.prefix, "such as ~/.local")),
    h("p.hint", {}, prose("Kept in `bootlace.local.toml`, which the command line reads too.")),
    h(
      "fieldset",
      {},
      h("legend", {}, "Just for now"),
      checkBox("no_cache", "on", switches.no_cache, "Ignore the cache"),
      offers.has_tests && checkBox("test", "on", switches.test, "Test after the bootstrap"),
      offers.has_dist && checkBox("allow_dirty", "on", switches.allow_dirty, "Release uncommitted changes"),
    ),
  ];
}

/**
 * @param {HTMLFormElement} form
 * @param {Choices} before
 * @returns {Choices}
 */
export function readChoices(form, before) {
  const data = new FormData(form);
  /** @param {string} name */
  const text = (name) => String(data.get(name) ?? "").trim() || null;
  const variables = [...data]
    .filter(([key]) => key.startsWith(VARIABLE_PREFIX))
    .map(([key, value]) => [key.slice(VARIABLE_PREFIX.length), String(value)])
    .flatMap(([name, value]) => {
      // A field cannot tell an empty value from none, nor hold a line break: left alone, it changes nothing.
      const saved = savedValue(before.variables, name);
      if (saved?.replace(/[\r\n]/g, "") === value) return [[name, saved]];
      return value ? [[name, value]] : [];
    });
  return {
    targets: data.getAll("target").map(String),
    profile: text("profile"),
    jobs: Number(text("jobs")) || null,
    prefix: text("prefix"),
    variables: Object.fromEntries(variables),
    switches: { no_cache: data.has("no_cache"), test: data.has("test"), allow_dirty: data.has("allow_dirty") },
  };
}

/**
 * @param {Record<string, string>} values
 * @param {string} name
 */
function savedValue(values, name) {
  return Object.hasOwn(values, name) ? values[name] : null;
}

/**
 * @param {Variable} variable
 * @param {Record<string, string>} values
 */
function variableField({ name, help, choices, default: fallback }, values) {
  const id = VARIABLE_PREFIX + name;
  const value = savedValue(values, name);
  const control = choices.length > 0 ? menu(id, choices, value, `default (${fallback})`) : textBox(id, value, fallback);
  if (help) control.setAttribute("aria-describedby", `help-${id}`);
  return field(id, h("code", {}, name), [control, help && h("p.hint", { id: `help-${id}` }, prose(help))]);
}

/**
 * @param {string[]} targets
 * @param {string[]} chosen
 */
function targetBoxes(targets, chosen) {
  if (targets.length === 0) return null;
  return h(
    "fieldset",
    {},
    h("legend", {}, "Targets"),
    targets.map((target) => checkBox("target", target, chosen.includes(target), target)),
    h("p.hint", {}, "With none, Bootstrap builds for this machine, and Dist for all."),
  );
}

/**
 * @param {string} id
 * @param {Child} label
 * @param {Child} control
 */
function field(id, label, control) {
  return h("div.field", {}, h("label", { for: id }, label), control);
}

/**
 * @param {string} id
 * @param {string | null} value
 * @param {string} placeholder
 */
function textBox(id, value, placeholder) {
  return h("input", { id, name: id, value, placeholder, spellcheck: "false", autocomplete: "off" });
}

/**
 * @param {string} id
 * @param {string[]} offered
 * @param {string | null} chosen
 * @param {string} none
 */
function menu(id, offered, chosen, none) {
  const values = [...new Set(["", ...offered, chosen ?? ""])];
  const options = values.map((value) => h("option", { value, selected: value === chosen }, value || none));
  return h("select", { id, name: id }, options);
}

/**
 * @param {string} name
 * @param {string} value
 * @param {boolean} checked
 * @param {string} label
 */
function checkBox(name, value, checked, label) {
  return h("label.check", {}, h("input", { id: `${name}-${value}`, type: "checkbox", name, value, checked }), label);
}
