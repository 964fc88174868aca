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
export function count(number, noun, plural = `${noun}s`) {
  return `${number} ${number === 1 ? noun : plural}`;
}

/**
 * In quotes if a shell would need them.
 * @param {string} word
 */
export function shellWord(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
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
 * `path` from the project's folder, if it lies below it.
 * @param {string | undefined} root
 * @param {string} path
 */
export function fromRoot(root, path) {
  return path.startsWith(`${root}/`) ? path.slice(`${root}/`.length) : path;
}

/**
 * A message of the engine, with what it has between backticks set as code.
 * @param {string} message
 */
export function prose(message) {
  return message.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/**
 * The first few of `names`, and how many more there are.
 * @param {string[]} names
 */
export function someOf(names, most = 4) {
  const named = names.length > most ? [...names.slice(0, most - 1), `${names.length - most + 1} more`] : names;
  return new Intl.ListFormat("en-GB").format(named);
}

/**
 * A program's output as a terminal would leave it: without control sequences, and of a line that was
 * written over after a carriage return, only the last form.
 * @param {string} output
 */
export function asOnTerminal(output) {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they start with the escape character
  const lines = output.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "").split("\n");
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}
