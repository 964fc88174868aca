// Builds elements, and updates the page in place. Strings only ever become text nodes.

/** Once the user has touched a field, these attributes no longer set what it shows. */
const FIELD_STATES = ["value", "checked", "selected"];

/**
 * @param {string} tag A tag name, and classes after dots: `td.number`.
 * @param {Attributes} attributes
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

/**
 * @param {string} name
 * @param {Record<string, string>} attributes
 * @param {Node[]} children
 */
export function svg(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Makes `parent` hold `children`. Nodes that can stay do, and with them focus, selection and scrolling.
 * One with an id stays wherever it moves among its siblings.
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
export function show(parent, ...children) {
  const focused = pathToFocus(parent);
  updateChildren(parent, toNodes(children));
  if (focused.length > 0 && document.activeElement !== focused[0]) refocus(focused);
}

/**
 * Handles clicks on whatever has, or will have, the attribute `data-NAME`.
 * @param {string} name
 * @param {(value: string, event: MouseEvent) => void} handle
 */
export function onClick(name, handle) {
  document.addEventListener("click", (event) => {
    const element = event.target instanceof Element && event.target.closest(`[data-${name}]`);
    if (element && element.ariaDisabled !== "true") handle(element.getAttribute(`data-${name}`) ?? "", event);
  });
}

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
 * The focused element and those around it, if it is inside `parent`.
 * @param {HTMLElement} parent
 */
function pathToFocus(parent) {
  const path = [];
  let element = /** @type {HTMLElement | null} */ (document.activeElement);
  for (; element && parent.contains(document.activeElement); element = element.parentElement) path.push(element);
  return path;
}

/**
 * If the focused element is gone, Tab goes on from where it was, and not from the top of the page.
 * @param {HTMLElement[]} path
 */
function refocus(path) {
  const heirs = path.map((element) => (element.isConnected ? element : document.getElementById(element.id || "?")));
  const heir = heirs.find((element) => element?.checkVisibility());
  if (heir && heir.tabIndex < 0) heir.tabIndex = -1;
  heir?.focus({ preventScroll: true });
}

/**
 * @param {Node} parent
 * @param {Node[]} wanted
 */
function updateChildren(parent, wanted) {
  /** @param {Node} node */
  const idOf = (node) => (node instanceof Element ? node.id : "");
  const present = [...parent.childNodes];
  const named = new Map(present.map((node) => [idOf(node), node]));
  const nameless = present.filter((node) => !idOf(node)).values();
  const nodes = new Set(wanted.map((node) => reuse(idOf(node) ? named.get(idOf(node)) : nameless.next().value, node)));
  for (const node of present) if (!nodes.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * Gives `old` if it can be made to look like `wanted`.
 * @param {Node | undefined} old
 * @param {Node} wanted
 */
function reuse(old, wanted) {
  if (old?.isEqualNode(wanted)) return old;
  if (!(old instanceof HTMLElement && wanted instanceof HTMLElement && old.tagName === wanted.tagName)) return wanted;
  for (const name of new Set([...old.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    // It is the user who opens and closes a <details>, and `refocus` that lets a container take the focus.
    if (name === "open" || (name === "tabindex" && value === null) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else setAttribute(old, name, value);
    if (FIELD_STATES.includes(name)) Reflect.set(old, name, name === "value" ? (value ?? "") : value !== null);
  }
  updateChildren(old, [...wanted.childNodes]);
  return old;
}
