// The small parts that every view is made of.

import { byId, h, onClick, show } from "./dom.js";
import { prose } from "./format.js";

const FILES_LISTED = 1000;

/**
 * @param {string} id
 * @param {Child} title
 * @param {Child[]} children
 */
export function card(id, title, ...children) {
  return h("section.card", { id }, h("h2", {}, title), children);
}

/**
 * @param {string[]} headings
 * @param {Child[]} rows
 */
export function table(headings, ...rows) {
  const cells = headings.map((heading) => h("th", { scope: "col" }, heading));
  return h("table", {}, h("thead", {}, h("tr", {}, cells)), h("tbody", {}, rows));
}

/**
 * @param {Tone} tone
 * @param {string} text
 */
export function badge(tone, text) {
  return h(`span.badge.${tone}`, {}, text);
}

/**
 * @param {string} kind Its classes, such as `quiet`.
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function button(kind, attributes, ...children) {
  return h(kind ? `button.${kind}` : "button", { type: "button", ...attributes }, children);
}

/**
 * @param {string} text
 * @param {string} name What it is, for those who hear the page.
 */
export function copyButton(text, name) {
  return navigator.clipboard && button("quiet.copy", { "data-copy": text, "aria-label": `Copy ${name}` }, "Copy");
}

/**
 * @param {string} line
 * @param {string} name
 */
export function commandLine(line, name) {
  // A line breaks between words, and not after the dashes of a flag.
  const words = line.split(/( )/).map((word) => (word.trim() ? h("span", {}, word) : word));
  return h("div.command", {}, h("code", {}, words), copyButton(line, name));
}

/**
 * It never wraps. Where there is no room, its end is hidden, but still selected and copied.
 * @param {string} digest
 * @param {string} name
 */
export function digestLine(digest, name) {
  return h("div.digest-line", {}, h("code.digest", { title: digest }, digest), copyButton(digest, name));
}

/**
 * @param {string[]} paths
 * @param {number} total How many there are, if `paths` are only the first.
 */
export function fileList(paths, total = paths.length) {
  const items = paths.slice(0, FILES_LISTED).map((path) => h("li", {}, h("code", {}, path)));
  const rest = total > items.length && h("li.hint", {}, `and ${total - items.length} more`);
  return h("ul.files", {}, items, rest);
}

/**
 * The line of a file that an error is about, with a mark under its column.
 * @param {Place} place
 */
export function sourceLine({ line, column, text }) {
  const before = `${line} | ${[...text].slice(0, column - 1).join("")}`;
  return h("pre.source", {}, `${line} | ${text}\n${before.replace(/[^\t]/gu, " ")}^`);
}

/** @param {Problem} problem */
export function problemView({ message, place, help }) {
  const where = place && [h("code", {}, `${place.file}:${place.line}:${place.column}`), ": "];
  return [
    h("p", {}, where, h("strong", {}, prose(message))),
    place && sourceLine(place),
    help && h("p", {}, prose(help)),
  ];
}

/**
 * Opens a dialog, which any `data-close` button in it closes.
 * @param {HTMLDialogElement} dialog
 */
export function openDialog(dialog) {
  // Its content fills it, so a click on the dialog itself is one on the backdrop.
  dialog.onmousedown = ({ target, detail }) => void (target === dialog && detail < 2 && dialog.close());
  dialog.showModal();
}

onClick("close", (_, { target }) => target instanceof Element && target.closest("dialog")?.close());

onClick("copy", async (text) => {
  const copied = navigator.clipboard.writeText(text);
  const toast = byId("toast");
  show(toast, await copied.then(() => "Copied").catch(() => "The browser does not allow copying"));
  toast.showPopover();
  setTimeout(() => toast.hidePopover(), 1500);
});
