import { all, around, onClick, one } from "./dom.js";
import { chooseVisibleLine } from "./lines.js";
import { load } from "./parts.js";
import { beginJump, covered, currentCard, keepPlace, moveTo } from "./position.js";
import { isShown } from "./rows.js";
import { focusSearch, stepHit } from "./search.js";
import { focusFilter } from "./tree.js";

const top = (/** @type {HTMLElement} */ element) => element.getBoundingClientRect().top;

/** @param {HTMLElement | undefined} target A card or a hunk. */
function visit(target) {
  if (!target) return;
  moveTo(target);
  target.querySelector("summary")?.focus({ preventScroll: true });
}

/**
 * Goes to the nearest of some elements in one direction, and loads what lies on the way.
 * @param {() => HTMLElement | undefined} next Gives it, or a slot that comes before it.
 */
async function travel(next) {
  const signal = beginJump();
  let target = next();
  while (target?.matches("[data-slot]")) {
    const slot = target;
    await load(slot);
    if (signal.aborted) return;
    // It is still there if it failed, after the message that says so.
    if (slot.isConnected) return moveTo(around(slot.previousElementSibling, ".unloaded") ?? slot);
    target = next();
  }
  visit(target);
}

/**
 * @param {HTMLElement} from
 * @param {HTMLElement[]} elements
 * @param {1 | -1} step
 */
function neighbour(from, elements, step) {
  return elements[elements.indexOf(from) + step];
}

/** @param {1 | -1} step */
function stepFile(step) {
  const current = currentCard();
  const stops = () => all(".file, #cards > [data-slot]");
  // While the page's header shows, the first step is to the first file.
  const isStarted = current && (top(one(".tools", HTMLElement)) < 1 || current.contains(document.activeElement));
  return travel(() => (isStarted ? neighbour(current, stops(), step) : (current ?? all(".file").find((card) => top(card) > 0))));
}

/** @param {1 | -1} step */
function stepHunk(step) {
  const card = currentCard() ?? all(".file")[0];
  if (!card) return;
  const stops = () => all(".hunk, .pending, .body > .more[data-slot], #cards > [data-slot]").filter(isShown);
  const focused = around(document.activeElement, ".hunk");
  // Near the end of the page a hunk cannot come to the top, so the focus tells which one was last gone to.
  const from = focused && isShown(focused) && top(focused) > 0 && top(focused) < innerHeight ? focused : undefined;
  return travel(() => {
    if (from) return neighbour(from, stops(), step);
    const line = covered(card);
    return step > 0 ? stops().find((stop) => top(stop) > line + 1) : stops().findLast((stop) => top(stop) < line - 1);
  });
}

/** @param {string} selector */
function pressInCard(selector) {
  const card = currentCard();
  if (card) keepPlace(() => all(selector, card)[0]?.click());
}

/** @type {Record<string, () => unknown>} */
const ACTIONS = {
  j: () => stepFile(1),
  k: () => stepFile(-1),
  n: () => stepHunk(1),
  p: () => stepHunk(-1),
  o: () => pressInCard("summary"),
  v: () => pressInCard(".viewed input"),
  e: () => pressInCard("[open] .expand"),
  l: chooseVisibleLine,
  "/": focusSearch,
  "]": () => stepHit(1),
  "[": () => stepHit(-1),
  t: focusFilter,
  s: () => one("[data-setting=layout]:not([aria-current])", HTMLElement).click(),
  w: () => one("[data-setting=whitespace]", HTMLElement).click(),
  "?": showHelp,
};

function showHelp() {
  one("#help", HTMLDialogElement).showModal();
}

/** @param {EventTarget | null} spared */
function closeMenus(spared) {
  for (const menu of all(".menu[open]")) if (menu !== around(spared, ".menu > summary")?.parentElement) menu.removeAttribute("open");
}

export function startKeys() {
  onClick("#show-help", showHelp);
  document.addEventListener("click", ({ target }) => closeMenus(target));
  document.addEventListener("keydown", (event) => {
    const field = around(event.target, "input:not([type=checkbox]), textarea, select, dialog[open]");
    if (event.key === "Escape") {
      field?.blur();
      closeMenus(null);
    }
    if (field || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(ACTIONS, event.key)) return;
    event.preventDefault();
    ACTIONS[event.key]?.();
  });
}
