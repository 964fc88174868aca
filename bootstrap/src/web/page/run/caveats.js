// What a verdict does not cover. Each caveat opens to its files, and to the lines that would accept it.

import { h } from "../common/dom.js";
import { count, prose } from "../common/format.js";
import { copyButton, fileList } from "../common/parts.js";

/** @param {Result} result */
export function caveatsCard({ caveats = [], caveat_details: details = [] }) {
  if (caveats.length === 0) return null;
  const items = caveats.map((message) => {
    const caveat = details.find((other) => other.message === message);
    return h("li", {}, caveat?.files.length ? caveatView(caveat) : prose(message));
  });
  return h("section.card.warn", { id: "caveats" }, h("h2", {}, "What the verdict does not cover"), h("ul", {}, items));
}

/** @param {Caveat} caveat */
function caveatView({ message, files, accept }) {
  return h(
    "details",
    {},
    h("summary", {}, prose(message)),
    h("h3", {}, count(files.length, "file")),
    fileList(files),
    accept && [
      h(
        "h3",
        {},
        "If it is intended, add this to the manifest and say why ",
        copyButton(accept, "the [[accept]] lines"),
      ),
      h("pre", {}, accept),
    ],
  );
}
