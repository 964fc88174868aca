// The fields that forms are made of.

import { h } from "../common/dom.js";
import { prose } from "../common/format.js";

/**
 * @param {Child} label
 * @param {HTMLElement} control
 * @param {string | null} [help]
 * @param {Child[]} below
 */
export function field(label, control, help, ...below) {
  const { id } = control;
  if (help) control.setAttribute("aria-describedby", `help-${id}`);
  const hint = help && h("p.hint", { id: `help-${id}` }, prose(help));
  return h("div.field", { id: `field-${id}` }, h("label", { for: id }, label), control, hint, below);
}

/** @param {Attributes} attributes */
export function textBox(attributes) {
  return h("input", { ...attributes, spellcheck: "false", autocomplete: "off" });
}

/**
 * @param {Attributes} attributes
 * @param {string[]} offered
 * @param {string} none What to call the empty choice.
 */
export function menu({ value: chosen, ...attributes }, offered, none) {
  const values = [...new Set(["", ...offered, String(chosen ?? "")])];
  const options = values.map((value) => h("option", { value, selected: value === (chosen ?? "") }, value || none));
  return h("select", attributes, options);
}

/**
 * @param {Attributes} attributes
 * @param {string} label
 */
export function checkBox(attributes, label) {
  return h("label.check", {}, h("input", { type: "checkbox", ...attributes }), label);
}
