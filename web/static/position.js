// Keeps the reader's place. This is the only module that scrolls the page.
//
// It holds one element at one height of the window, and scrolls by as much as any change of layout moves that element.
// Scrolling that it did not cause is the reader's: it then holds whatever has come to the top. The browsers' own scroll
// anchoring is off, since some lack it and none knows where a jump was meant to end.
import { all, around, one } from "./dom.js";
import { isShown, lineOfCell, numberCell, rowOf } from "./rows.js";

/** @typedef {import("./rows.js").Line} Line */
/**
 * @typedef {object} Hold
 * @property {HTMLElement} element
 * @property {HTMLElement} card
 * @property {Line} [line] By which its row is found again if the card is drawn anew.
 * @property {number} top Where in the window it belongs.
 * @property {boolean} isGoal Whether it was jumped to. It is then held even where the page is too short to bring it there yet.
 */
/** @typedef {{ y: number, id?: string, line?: Line, top?: number }} Spot A place that outlives the page. */

/** Sent on the document when another card has become the current one. */
export const MOVED = "shipdiff:moved";
/** A card of which less is left on screen has been read. */
const MIN_CURRENT_HEIGHT = 140;
/** How far down the window a line lands, so that what leads up to it shows too. */
const LINE_DEPTH = 0.3;
const SCROLL_KEYS = ["ArrowUp", "ArrowDown", "PageUp", "PageDown", "Home", "End", " "];

const cards = /** @type {HTMLCollectionOf<HTMLElement>} */ (document.getElementsByClassName("file"));
/** @type {Hold | undefined} */
let held;
/** @type {HTMLElement | undefined} The card that was jumped to or clicked in, until the reader scrolls. */
let chosen;
/** @type {HTMLElement | undefined} */
let current;
/** @type {{ controller: AbortController, sawInput: boolean } | undefined} */
let jump;
let known = { y: 0, width: 0 };
let isGoingUp = false;

const box = (/** @type {Element} */ element) => element.getBoundingClientRect();
const tools = () => box(one(".tools", HTMLElement));

/**
 * How much of the window's top the tools and a card's heading cover.
 * @param {HTMLElement} card
 */
export function covered(card) {
  return tools().height + box(one("summary", HTMLElement, card)).height;
}

/**
 * The index of the first of some stacked elements that reaches below `y`.
 * @param {ArrayLike<Element>} elements
 * @param {number} y
 */
function firstBelow(elements, y) {
  let [low, high] = [0, elements.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (box(/** @type {Element} */ (elements[middle])).bottom > y) high = middle;
    else low = middle + 1;
  }
  return low;
}

function visibleCards() {
  const visible = [];
  for (let index = firstBelow(cards, tools().bottom); ; index += 1) {
    const card = cards[index];
    if (!card || box(card).top >= innerHeight) return visible;
    visible.push(card);
  }
}

/**
 * @param {HTMLElement} card
 * @returns {HTMLElement | undefined}
 */
export function firstVisibleRow(card) {
  const y = covered(card);
  const table = all("table.code", card).find((table) => isShown(table) && box(table).bottom > y);
  const row = table instanceof HTMLTableElement ? table.rows[firstBelow(table.rows, y)] : undefined;
  return row && box(row).top < innerHeight ? row : undefined;
}

/**
 * @param {HTMLElement} element A card, or something in one.
 * @param {number} top
 * @param {boolean} isGoal
 * @returns {Hold}
 */
function holdOf(element, top, isGoal) {
  const row = around(element, "tr");
  const cell = row && numberCell(row);
  return { element, card: around(element, ".file") ?? element, line: cell && lineOfCell(cell), top, isGoal };
}

/** @returns {Hold | undefined} Nothing while the page's header shows, since the top of the page holds that. */
function holdWhatIsRead() {
  if (tools().top > 0) return undefined;
  const visible = visibleCards();
  // Whoever scrolls up into a file that is still loading was reading the one below it.
  const card = (isGoingUp && visible.find((card) => !card.querySelector("[open] > .pending"))) || visible[0];
  if (!card) return undefined;
  const element = (box(card).top < tools().bottom - 1 && firstVisibleRow(card)) || card;
  return holdOf(element, box(element).top, false);
}

/**
 * What takes over when the held element was replaced or closed: the same line, or else its card's heading.
 * @param {Hold} hold
 * @returns {Hold | undefined}
 */
function successorOf(hold) {
  const row = hold.line && rowOf(hold.card, hold.line);
  if (row && isShown(row)) return { ...hold, element: row };
  if (!hold.card.isConnected) return undefined;
  chosen = hold.card;
  return holdOf(hold.card, Math.max(tools().height, box(hold.card).top), true);
}

/** How far the reader has scrolled since we last looked. */
function readerScroll() {
  const { scrollHeight, clientHeight } = document.documentElement;
  const distance = scrollY - known.y;
  // A browser also scrolls by itself when the page gets too short, or when a phone is turned.
  const isForced = (distance < 0 && scrollY >= scrollHeight - clientHeight - 1) || innerWidth !== known.width;
  return isForced || Math.abs(distance) < 1 ? 0 : distance;
}

function correct() {
  const distance = readerScroll();
  if (distance) {
    [chosen, isGoingUp] = [undefined, distance < 0];
    if (held) held = { ...held, top: held.top - distance, isGoal: false };
    if (jump?.sawInput) jump.controller.abort();
  }
  if (held && !isShown(held.element)) held = successorOf(held);
  if (held) {
    const { top, height } = box(held.element);
    // A long line that wraps less than it did must not end up above the window.
    if (!distance && held.element.matches("tr") && held.top + height < 0) held.top = covered(held.card);
    if (Math.abs(top - held.top) >= 1) scrollBy(0, top - held.top);
  }
  known = { y: scrollY, width: innerWidth };
  if (!held?.isGoal) held = holdWhatIsRead();
  markCurrent();
}

function markCurrent() {
  const showsEnough = (/** @type {HTMLElement} */ card) => {
    const { top, bottom, height } = box(card);
    return Math.min(bottom, innerHeight) - Math.max(top, tools().bottom) >= Math.min(height - 1, MIN_CURRENT_HEIGHT);
  };
  const card = chosen ?? visibleCards().find(showsEnough);
  if (card === current) return;
  current?.classList.remove("current");
  card?.classList.add("current");
  current = card;
  document.dispatchEvent(new Event(MOVED));
}

/** The file that is being read, if any shows enough to be that. */
export function currentCard() {
  correct();
  return current;
}

/**
 * Changes the page without moving what is being read.
 * @param {() => unknown} change
 */
export function keepPlace(change) {
  correct();
  change();
  correct();
}

/**
 * Changes the page so that `successor` stands where the reader saw `element`, even if that pushes down what was held.
 * @param {HTMLElement} element
 * @param {Element | null} successor
 * @param {() => unknown} change
 */
export function changeAt(element, successor, change) {
  const { top, bottom } = box(element);
  keepPlace(change);
  const card = around(successor, ".file");
  if (!card || !(successor instanceof HTMLElement) || bottom <= covered(card) || box(successor).top >= top - 1) return;
  moveTo(successor, Math.max(top, covered(card)));
}

/**
 * Brings a card, or something in one, into view, and keeps it there until the reader scrolls.
 * @param {HTMLElement} element
 * @param {number} [top] Where in the window, if not at the usual height for its kind.
 */
export function moveTo(element, top) {
  const card = around(element, ".file");
  if (!card) return moveToHeight(scrollY + box(element).top - innerHeight * LINE_DEPTH);
  if (element === card) top ??= tools().height;
  else if (element.matches(".hunk")) top ??= covered(card);
  else top ??= Math.max(covered(card), innerHeight * LINE_DEPTH);
  [held, chosen, isGoingUp] = [holdOf(element, top, true), card, false];
  known = { y: scrollY, width: innerWidth };
  correct();
}

/** @param {number} y A place that is in no card. */
export function moveToHeight(y) {
  [held, chosen] = [undefined, undefined];
  scrollTo(0, y);
  known = { y: scrollY, width: innerWidth };
  correct();
}

/**
 * Scrolls no further than it takes to show a row.
 * @param {HTMLElement} row
 */
export function bringIntoView(row) {
  const { top, height } = box(row);
  const card = around(row, ".file");
  if (card) moveTo(row, Math.max(covered(card), Math.min(top, innerHeight - height)));
}

/**
 * Starts a jump that has to load something first.
 * @returns {AbortSignal} Aborted when the reader scrolls, or starts another.
 */
export function beginJump() {
  correct();
  jump?.controller.abort();
  jump = { controller: new AbortController(), sawInput: false };
  return jump.controller.signal;
}

/** @returns {Spot} The place as it was last seen, which is before the browser follows a new address by itself. */
export function spot() {
  const hold = held?.isGoal ? holdWhatIsRead() && held : held;
  if (!hold) return { y: known.y };
  const element = around(hold.element, "tr") ?? hold.card;
  return { y: known.y, id: hold.card.id, line: hold.line, top: hold.top + box(element).top - box(hold.element).top };
}

function noteInput() {
  if (jump) jump.sawInput = true;
}

/** @param {PointerEvent} event */
function letGo({ target }) {
  // On the root it is the scroll bar that is pressed.
  if (target === document.documentElement) return noteInput();
  if (around(target, ".tools, #side")) return;
  correct();
  held = holdWhatIsRead();
  chosen = around(target, ".file") ?? chosen;
  markCurrent();
}

export function startPosition() {
  history.scrollRestoration = "manual";
  for (const element of [document.documentElement, document.body]) element.style.overflowAnchor = "none";
  known = { y: scrollY, width: innerWidth };
  // An observer runs between layout and paint, so no shift is ever seen. Two changes can cancel out in the page's height,
  // which is why scripts use `keepPlace` too.
  new ResizeObserver(correct).observe(one("#diff", HTMLElement));
  for (const type of ["scroll", "resize"]) addEventListener(type, correct, { passive: true });
  for (const type of ["wheel", "touchmove"]) addEventListener(type, noteInput, { passive: true });
  addEventListener("keydown", ({ key }) => SCROLL_KEYS.includes(key) && noteInput());
  addEventListener("pointerdown", letGo);
}
