// Brings part of the page up to date in place, so that focus, drafts, open folds and messages stay as they are.

/** These are the reader's or a script's, and the service knows nothing of them. */
const OWN_ATTRIBUTES = ["open", "aria-busy", "aria-expanded"];
const OWN_CONTENT = ".said, [data-own]";

/**
 * Elements are paired by id, and the others by their order.
 * @param {Element} old
 * @param {Element} fresh It is taken apart.
 * @param {(element: Element) => boolean} stays Whether an element that `fresh` lacks stays, with the class `gone`.
 */
export function morph(old, fresh, stays) {
  if (old.matches(OWN_CONTENT)) return;
  copyAttributes(old, fresh);
  const freshIds = new Set([...fresh.children].map((child) => child.id));
  const byId = new Map();
  /** @type {Node[]} */
  const unnamed = [];
  for (const child of [...old.childNodes]) {
    if (!(child instanceof Element) || !child.id) unnamed.push(child);
    else if (freshIds.has(child.id)) byId.set(child.id, child);
    else if (stays(child)) markGone(child, stays);
    else child.remove();
  }

  /** @type {Node[]} */
  const wanted = [];
  for (const child of [...fresh.childNodes]) {
    const twin = child instanceof Element && child.id ? byId.get(child.id) : takeAlike(unnamed, child);
    if (twin instanceof Element && child instanceof Element) morph(twin, child, stays);
    else if (twin && twin.nodeValue !== child.nodeValue) twin.nodeValue = child.nodeValue;
    wanted.push(twin ?? child);
  }
  for (const unused of unnamed) old.removeChild(unused);
  arrange(old, wanted);
}

/**
 * @param {Element} element
 * @param {(element: Element) => boolean} stays
 */
function markGone(element, stays) {
  element.classList.add("gone");
  for (const row of element.querySelectorAll(".row[id]")) {
    if (stays(row)) row.classList.add("gone");
    else row.remove();
  }
}

/**
 * @param {Node[]} nodes
 * @param {Node} model
 */
function takeAlike(nodes, model) {
  const kindOf = (/** @type {Node} */ node) => `${node.nodeName} ${node instanceof Element && node.matches(OWN_CONTENT)}`;
  const index = nodes.findIndex((node) => kindOf(node) === kindOf(model));
  return index < 0 ? undefined : nodes.splice(index, 1)[0];
}

/**
 * Moving an element takes its focus away, so the one that has it stands still and the others move around it.
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function arrange(parent, wanted) {
  const isWanted = new Set(wanted);
  let next = parent.firstChild;
  for (const node of wanted) {
    while (next && !isWanted.has(next)) next = next.nextSibling;
    if (node === next || (node.parentNode === parent && node.contains(document.activeElement))) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function copyAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (OWN_ATTRIBUTES.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}
