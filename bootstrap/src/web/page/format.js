// Numbers, names and the engine's messages, as people read them.

import { h } from "./dom.js";

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  return `${Math.floor(whole / 60)} min ${whole % 60} s`;
}

/** @param {number} bytes */
export function size(bytes) {
  const units = ["bytes", "KiB", "MiB", "GiB"];
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), units.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {string} id `stage2`, `cross-TRIPLE` or `test` */
export function stageName(id) {
  return id.replace(/^(stage|cross)-?/, "$1 ");
}

/**
 * A message of the engine, with what it has between backticks set as code.
 * @param {string} message
 */
export function prose(message) {
  return message.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/**
 * A program's output, less the sequences that colour a terminal.
 * @param {string} output
 */
export function withoutColours(output) {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they start with the escape character
  return output.replace(/\x1b\[[0-9;]*[mK]/g, "");
}
