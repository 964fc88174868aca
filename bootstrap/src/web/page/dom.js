// Builds elements, and updates the page in place. Strings only ever become text nodes.

/**
 * @param {string} tag A tag name, and classes after dots: `td.number`.
 * @param {Record<string, string | number | boolean | null | undefined>} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length > 0) element.className = classes.join(" ");
  for (const [key, value] of Object.entries(attributes)) {
    if (value === false || value === null || value === undefined) continue;
    setAttribute(element, key, value === true ? "" : String(value));
  }
  for (const node of toNodes(children)) element.append(node);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Makes `parent` hold `children`. Nodes that can stay do, and with them focus, selection and scrolling.
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
export function show(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement?.id;
  updateChildren(parent, toNodes(children));
  if (focused && document.activeElement?.id !== focused) byId(focused)?.focus({ preventScroll: true });
}

/**
 * Handles clicks on whatever has, or will have, the attribute `data-NAME`.
 * @param {string} name
 * @param {(value: string, element: Element) => void} handle
 */
export function onClick(name, handle) {
  document.addEventListener("click", ({ target }) => {
    const element = target instanceof Element && target.closest(`[data-${name}]`);
    if (element) handle(element.getAttribute(`data-${name}`) ?? "", element);
  });
}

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
 * @param {string} line
 * @param {string} name What it is, for those who hear the page.
 */
export function commandLine(line, name) {
  const copy = h("button.quiet", { type: "button", "data-copy": line, "aria-label": `Copy ${name}` }, "Copy");
  // A line breaks between words, and not after the dashes of a flag.
  const words = line.split(/( )/).map((word) => (word.trim() ? h("span", {}, word) : word));
  return h("div.command", {}, h("code", {}, words), navigator.clipboard && copy);
}

onClick("copy", async (text, button) => {
  const copied = navigator.clipboard.writeText(text);
  button.textContent = await copied.then(() => "Copied").catch(() => "Not allowed");
  setTimeout(() => button.replaceChildren("Copy"), 1500);
});

/**
 * @param {Child[]} children
 * @returns {Node[]}
 */
function toNodes(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return toNodes(child);
    if (child instanceof Node) return [child];
    return child || child === 0 ? [document.createTextNode(String(child))] : [];
  });
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {string} value
 */
function setAttribute(element, name, value) {
  // The page's security policy forbids the attribute, but not the property.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

/**
 * @param {Node} parent
 * @param {Node[]} wanted
 */
function updateChildren(parent, wanted) {
  const present = [...parent.childNodes];
  for (const extra of present.slice(wanted.length)) extra.remove();
  for (const [index, node] of wanted.entries()) {
    const old = present[index];
    if (!old) parent.appendChild(node);
    else if (old.isEqualNode(node)) continue;
    else if (old instanceof HTMLElement && node instanceof HTMLElement && isSameKind(old, node)) update(old, node);
    else old.replaceWith(node);
  }
}

/**
 * @param {HTMLElement} old
 * @param {HTMLElement} wanted
 */
function isSameKind(old, wanted) {
  return old.tagName === wanted.tagName && old.id === wanted.id;
}

/**
 * @param {HTMLElement} old
 * @param {HTMLElement} wanted
 */
function update(old, wanted) {
  for (const name of new Set([...old.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    // Once a <details> is there, it is the user who opens and closes it.
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else setAttribute(old, name, value);
  }
  updateChildren(old, [...wanted.childNodes]);
}
