// Loads parts of the diff page from the server, on a click or as they near the viewport.
import { ask, prose, Refusal } from "./actions.js";
import { all, around, make, onClick, one } from "./dom.js";
import { changeAt, keepPlace } from "./position.js";
import { isShown } from "./rows.js";

/** Sent on the document after a part has been put into the page. */
export const GREW = "shipdiff:grew";

const ROWS_AT_ONCE = 140;
const CARDS_AT_ONCE = 40;
const FRAME_MS = 16;

const nearby = new IntersectionObserver(
  (entries) => {
    for (const { isIntersecting, target } of entries) {
      if (isIntersecting && target instanceof HTMLElement && isShown(target)) void load(target);
    }
  },
  { rootMargin: "1200px 0px" },
);

/** @type {WeakMap<HTMLElement, Promise<void>>} */
const loading = new WeakMap();
/** @type {WeakMap<HTMLElement, object>} The latest request for each slot, whose answer alone may fill it. */
const latest = new WeakMap();

/**
 * @param {Record<string, string>} parameters
 * @returns {Promise<Response>}
 */
export function askPart(parameters) {
  const url = new URL(one("#diff", HTMLElement).dataset.source ?? "", location.href);
  for (const [key, value] of Object.entries({ ...parameters, fragment: "1" })) url.searchParams.set(key, value);
  return ask(url);
}

/**
 * A part of this comparison, as HTML that the server has escaped.
 * @param {Record<string, string>} parameters
 * @returns {Promise<DocumentFragment>}
 */
export async function fetchPart(parameters) {
  const template = document.createElement("template");
  template.innerHTML = await (await askPart(parameters)).text();
  return template.content;
}

/**
 * @param {string} what Such as "The search failed."
 * @param {unknown} error
 * @param {() => unknown} retry
 * @returns {HTMLElement}
 */
export function failure(what, error, retry) {
  const button = make("button", { type: "button" }, "Try again");
  button.addEventListener("click", retry);
  const cause = error instanceof Refusal ? error.message : "The answer broke off or could not be read.";
  return make("span", { class: "problem unloaded", role: "alert" }, `${what} `, ...prose(cause), " ", button);
}

/**
 * Shows a failure that has no place of its own under the tools, where it is always on screen. Without one it clears that place.
 * @param {HTMLElement} [problem]
 */
export function notify(problem) {
  const close = make("button", { type: "button" }, "Dismiss");
  close.addEventListener("click", () => notify());
  problem?.append(" ", close);
  one("#notice", HTMLElement).replaceChildren(problem ?? "");
}

/**
 * Puts a part into the page.
 * @param {() => unknown} change
 */
export function grow(change) {
  keepPlace(() => {
    change();
    document.dispatchEvent(new Event(GREW));
  });
  for (const element of all("[data-auto]")) nearby.observe(element);
}

/** @param {HTMLElement} slot */
function clearFailure(slot) {
  if (slot.previousElementSibling?.matches(".unloaded")) slot.previousElementSibling.remove();
}

/** @param {HTMLElement} slot */
function retire(slot) {
  clearFailure(slot);
  for (const control of [slot, ...all("[data-auto]", slot)]) nearby.unobserve(control);
}

/**
 * @param {HTMLElement} slot
 * @param {Node} part
 */
export function fill(slot, part) {
  grow(() => {
    retire(slot);
    slot.replaceWith(part);
  });
}

/**
 * Puts a batch of cards or of the tree in its order among those that are there. It comes with slots for its neighbours.
 * @param {HTMLElement} list
 * @param {DocumentFragment} part
 */
export function addBatch(list, part) {
  const start = (/** @type {HTMLElement} */ element) => Number(element.dataset.start);
  grow(() => {
    for (const piece of /** @type {HTMLElement[]} */ ([...part.children])) {
      const present = all(":scope > [data-start]", list);
      const twin = present.find((other) => start(other) === start(piece));
      if (twin && !(twin.matches("[data-slot]") && piece.matches(".batch"))) continue;
      // The page of a single file has its card already.
      for (const card of all(".file", piece)) card.replaceWith(document.getElementById(card.id) ?? card);
      const previous = present.findLast((other) => start(other) < start(piece));
      if (twin) retire(twin);
      if (twin) twin.replaceWith(piece);
      else if (previous) previous.after(piece);
      else list.prepend(piece);
    }
  });
}

/**
 * Replaces the slot around a control with the part that the control names. A failure is shown there.
 * @param {HTMLElement} control
 * @returns {Promise<void>}
 */
export function load(control) {
  const started = loading.get(control) ?? replace(control).finally(() => loading.delete(control));
  loading.set(control, started);
  return started;
}

/** @param {HTMLElement} control */
async function replace(control) {
  const slot = around(control, "[data-slot]");
  if (!slot) return;
  const { view = "", context = "" } = around(control, ".body")?.dataset ?? {};
  const path = around(control, ".file")?.dataset.path ?? "";
  latest.set(slot, control);
  nearby.unobserve(control);
  control.setAttribute("aria-busy", "true");
  const isWanted = () => slot.isConnected && latest.get(slot) === control;
  try {
    const part = await fetchPart({ path, view, context, ...Object.fromEntries(new URLSearchParams(control.dataset.load)) });
    if (isWanted()) put(part, slot, control);
  } catch (error) {
    if (isWanted()) showFailure(failure("This could not be loaded.", error, () => load(control)), slot, control);
  } finally {
    control.removeAttribute("aria-busy");
  }
}

/**
 * Laying out a whole part takes several frames. One that loads by itself is still out of sight, so it can come in pieces.
 * @param {HTMLElement[]} pieces
 */
function showByAndBy(pieces) {
  const size = pieces[0]?.matches(".file") ? CARDS_AT_ONCE : ROWS_AT_ONCE;
  const later = pieces.slice(size);
  for (const piece of later) piece.hidden = true;
  const showNext = () => {
    keepPlace(() => later.splice(0, size).forEach((piece) => (piece.hidden = false)));
    if (later.length > 0) setTimeout(showNext, FRAME_MS);
  };
  if (later.length > 0) setTimeout(showNext, FRAME_MS);
}

/**
 * @param {DocumentFragment} part
 * @param {HTMLElement} slot
 * @param {HTMLElement} control
 */
function put(part, slot, control) {
  const hasFocus = slot.contains(document.activeElement) || around(document.activeElement, ".unloaded")?.nextElementSibling === slot;
  const heirs = control.matches(".expand") ? [".expand"] : ["[aria-current]", ".batch :is(a, summary)", "[data-load], summary", "td.n:not(:empty)"];
  const heir = hasFocus ? heirs.flatMap((selector) => all(selector, part))[0] : undefined;
  if (control.matches("[data-auto]") && !hasFocus) showByAndBy(all(".file, tr", part));
  if (slot.dataset.start && slot.parentElement) addBatch(slot.parentElement, part);
  else if (slot.matches(".gap")) changeAt(slot, part.firstElementChild, () => fill(slot, part));
  else fill(slot, part);
  if (heir?.matches("td")) heir.tabIndex = -1;
  heir?.focus({ preventScroll: true });
}

/**
 * What loads by itself is tried again when any other part has come, since `grow` observes it anew.
 * @param {HTMLElement} problem
 * @param {HTMLElement} slot
 * @param {HTMLElement} control
 */
function showFailure(problem, slot, control) {
  // A key can load a card's body anew while its top, where the failure would stand, is far above the window.
  if (slot !== control && slot.matches(".body") && slot.getBoundingClientRect().top < 0) {
    problem.addEventListener("click", () => notify());
    return notify(problem);
  }
  changeAt(slot, problem, () => {
    clearFailure(slot);
    slot.before(problem);
  });
}

export function startParts() {
  onClick("[data-load]", load);
  const loadOpened = (/** @type {Event} */ { target }) => {
    const pending = target instanceof HTMLDetailsElement && target.open ? all("[data-auto]", target) : [];
    for (const control of pending) {
      nearby.unobserve(control);
      nearby.observe(control);
    }
  };
  document.addEventListener("toggle", loadOpened, true);
  grow(() => {});
}
