// Links to places, and the browser's history of them.
//
// `#f:PATH` is a file, `#f:PATH:R12-R20` lines of its raw view, and `#f:PATH:VIEW:SECTION:R12` a line of any view. `:~TEXT`
// after a line is the code meant within it, and `:C80` before that its column. If no view is named, that code is shown in
// the most readable one.
import { Refusal } from "./actions.js";
import { all, around, make, onClick, one } from "./dom.js";
import { failure, notify } from "./parts.js";
import { beginJump, keepPlace, moveTo, moveToHeight, spot } from "./position.js";
import { reachCard, reachRows } from "./reach.js";

/** @typedef {{ id: string, lines: import("./rows.js").Line[], code: import("./reach.js").Code }} Place */
/** @typedef {import("./position.js").Spot} Spot */

/** Sent on the document when the address has changed. */
export const WENT = "shipdiff:went";

/** Names this entry of the history. Its spot is in the session's storage, which can still be written as the page closes. */
let entry = "";
/** @type {AbortSignal | undefined} Of a jump that has not arrived. Until it has, what is on screen is not this entry's. */
let underWay;

/**
 * @param {string} hash
 * @returns {Place | undefined}
 */
function parse(hash) {
  const found = /^#(f:[^:]+)(?::([a-z]+):(\d+))?(?::([LR]\d+(?:-[LR]\d+)?)(?::C(\d+))?(?::~(.+))?)?$/.exec(hash);
  if (!found) return undefined;
  const [, id = "", named, section = "0", numbers, at = "", text = ""] = found;
  const view = named ?? (text ? "" : "raw");
  const lines = numbers?.split("-").map((number) => ({ view, section, number })) ?? [];
  return { id, lines, code: { at, text: new URLSearchParams(`text=${text}`).get("text") ?? "" } };
}

function enter() {
  entry = history.state?.entry ?? Math.random().toString(36).slice(2);
  history.replaceState({ entry }, "");
}

function saveSpot() {
  if (underWay && !underWay.aborted) return;
  try {
    sessionStorage.setItem(`spot ${entry}`, JSON.stringify(spot()));
  } catch {
    // Without storage, Back leads to what the address names.
  }
}

/** @returns {Spot | undefined} */
function savedSpot() {
  try {
    return JSON.parse(sessionStorage.getItem(`spot ${entry}`) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}

/** @param {HTMLElement[]} rows */
export function highlight(rows) {
  for (const row of all("tr.target")) row.classList.remove("target");
  for (const row of rows) row.classList.add("target");
}

/**
 * @param {Place} place
 * @param {AbortSignal} signal
 * @param {boolean} scrolls
 */
async function show(place, signal, scrolls) {
  const card = await reachCard(place.id);
  signal.throwIfAborted();
  const hasLineZero = place.lines.some(({ number }) => Number(number.slice(1)) === 0);
  const rows = hasLineZero ? [] : await reachRows(card, place.lines, place.code, signal);
  signal.throwIfAborted();
  highlight(rows);
  if (!scrolls) return;
  keepPlace(() => (one("details", HTMLDetailsElement, card).open = true));
  const goal = all(".target .found", card)[0] ?? rows[0];
  moveTo(goal ?? card);
  // Whoever steps through matches or the tree keeps the focus there.
  if (goal && !around(document.activeElement, ".tools, #side")) {
    goal.tabIndex = -1;
    goal.focus({ preventScroll: true });
  }
  if (place.lines.length && !rows.length) sayMissing("This file has no such line.");
}

/**
 * @param {Spot} spot
 * @param {AbortSignal} signal
 */
async function returnTo({ y, id, line, top }, signal) {
  if (!id) return moveToHeight(y);
  const card = await reachCard(id);
  const [row] = await reachRows(card, line ? [line] : [], { at: "", text: "" }, signal);
  signal.throwIfAborted();
  // A card may be shorter than it was, so it is never put above the window.
  moveTo(row ?? card, row || (!line && Number(top) > 0) ? top : undefined);
}

/**
 * Shows what the address names, and then the spot if there is one.
 * @param {Spot} [spot]
 */
async function arrive(spot) {
  const signal = (underWay = beginJump());
  const place = parse(location.hash);
  notify();
  one(".tools", HTMLElement).setAttribute("aria-busy", "true");
  document.dispatchEvent(new Event(WENT));
  try {
    if (place && (!spot || place.lines.length)) await show(place, signal, !spot);
    else if (!["#line", "#found"].includes(location.hash)) highlight([]);
    if (spot) await returnTo(spot, signal);
    else if (!place) showDrawnTarget();
  } catch (error) {
    if (!signal.aborted) sayFailed(error, () => arrive(spot));
  }
  if (underWay !== signal) return;
  underWay = undefined;
  one(".tools", HTMLElement).removeAttribute("aria-busy");
}

/** @param {string} words */
function sayMissing(words) {
  notify(make("span", { class: "remark", role: "alert" }, words));
}

/**
 * @param {unknown} error
 * @param {() => unknown} retry
 */
function sayFailed(error, retry) {
  if (error instanceof Refusal && error.status === 404) sayMissing("The link names a file or a view that this diff does not have.");
  else if (error instanceof Refusal && error.status === 400) sayMissing("The link names no place in this diff.");
  else notify(failure("That place could not be opened.", error, retry));
}

/** A link that was opened in a new tab leads to the page of one file, in which the server has marked the line. */
function showDrawnTarget() {
  const [target] = [...all("#found"), ...all("#line")];
  if (target && ["#line", "#found"].includes(location.hash)) moveTo(target);
  else if (location.hash === "#cards") moveTo(all(".file")[0] ?? one("#cards", HTMLElement));
}

/**
 * Makes the address name a place.
 * @param {string} anchor
 * @param {boolean} [replaces] Whether it is one of a series of steps, which Back undoes together.
 */
export function setAddress(anchor, replaces = false) {
  keepPlace(saveSpot);
  if (replaces || location.hash === `#${anchor}`) history.replaceState(null, "", `#${anchor}`);
  else history.pushState(null, "", `#${anchor}`);
  enter();
}

/**
 * @param {string} anchor
 * @param {boolean} [replaces]
 */
export function go(anchor, replaces) {
  setAddress(anchor, replaces);
  return arrive();
}

/** @param {HTMLElement} link */
export function anchorOf(link) {
  return link.dataset.anchor ?? link.getAttribute("href")?.slice(1) ?? "";
}

export function startAnchors() {
  onClick('[data-anchor], .entries a[href^="#"]', (link) => go(anchorOf(link)));
  addEventListener("popstate", () => {
    saveSpot();
    enter();
    void arrive(savedSpot());
  });
  addEventListener("pagehide", saveSpot);
  // A tab in the background may be discarded without another word.
  document.addEventListener("visibilitychange", () => document.hidden && saveSpot());
  enter();
  void arrive(savedSpot());
}
