import { markCurrent } from "./anchors.js";
import { all, around, onClick, one } from "./dom.js";

/** Anything whose top is further down than this lies below the sticky bars. */
const READING_LINE = 100;

/** @returns {HTMLElement | undefined} The marked file while it is in sight, or else the one at the top. */
function currentCard() {
  const isVisible = (/** @type {HTMLElement} */ card) => {
    const { top, bottom } = card.getBoundingClientRect();
    return bottom > READING_LINE / 2 && top < innerHeight;
  };
  return all(".file.current").find(isVisible) ?? all(".file").find(isVisible);
}

/**
 * @param {HTMLElement | undefined} target
 */
function moveTo(target) {
  const card = around(target ?? null, ".file");
  if (!target || !card) return;
  markCurrent(card);
  target.scrollIntoView();
  target.querySelector("summary")?.focus({ preventScroll: true });
}

/** @param {1 | -1} step */
function stepFile(step) {
  const cards = all(".file");
  const current = currentCard();
  const isStarted = current?.classList.contains("current") || (current?.getBoundingClientRect().top ?? Infinity) < READING_LINE;
  moveTo(current && isStarted ? cards[cards.indexOf(current) + step] : (current ?? cards[0]));
}

/** @param {1 | -1} step */
function stepHunk(step) {
  const hunks = all(".file > details[open] .hunk");
  const focused = around(document.activeElement, ".hunk");
  const top = (/** @type {HTMLElement} */ hunk) => hunk.getBoundingClientRect().top;
  if (focused && top(focused) > 0 && top(focused) < innerHeight) return moveTo(hunks[hunks.indexOf(focused) + step]);
  moveTo(step > 0 ? hunks.find((it) => top(it) > READING_LINE) : hunks.findLast((it) => top(it) < READING_LINE / 2));
}

/** @type {Record<string, () => unknown>} */
const ACTIONS = {
  j: () => stepFile(1),
  k: () => stepFile(-1),
  n: () => stepHunk(1),
  p: () => stepHunk(-1),
  o: () => currentCard()?.querySelector("details")?.toggleAttribute("open"),
  v: () => currentCard()?.querySelector("input")?.click(),
  "/": () => one("#search [type=search]", HTMLElement).focus(),
  t: () => {
    one("#file-list", HTMLDetailsElement).open = true;
    one("#filter", HTMLElement).focus();
  },
  s: () => one("[data-setting=layout]:not([aria-current])", HTMLElement).click(),
  w: () => one("[data-setting=whitespace]", HTMLElement).click(),
  "?": showHelp,
};

function showHelp() {
  one("#help", HTMLDialogElement).showModal();
}

export function startKeys() {
  onClick("#show-help", showHelp);
  document.addEventListener("keydown", (event) => {
    const field = around(event.target, "input:not([type=checkbox]), select, dialog[open]");
    if (event.key === "Escape") field?.blur();
    if (field || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(ACTIONS, event.key)) return;
    event.preventDefault();
    ACTIONS[event.key]?.();
  });
}
