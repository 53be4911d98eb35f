// Permalinks: `#f:PATH` for a file, `#f:PATH:R12-R20` for lines of its raw view, `#f:PATH:VIEW:SECTION:R12` for any view.
import { all, around, onClick, one } from "./dom.js";
import { failure, fetchPart, grew, load } from "./parts.js";

/** @typedef {{ id: string, path: string, view: string, section: string, lines: string[] }} Place */

/**
 * @param {string} hash
 * @returns {Place | undefined}
 */
function parse(hash) {
  const found = /^#(f:([^:]+))(?::([a-z]+):(\d+))?(?::([LR]\d+(?:-[LR]\d+)?))?$/.exec(hash);
  if (!found) return undefined;
  const [, id = "", path = "", view = "raw", section = "0", lines] = found;
  return { id, path: new URLSearchParams(`p=${path}`).get("p") ?? "", view, section, lines: lines?.split("-") ?? [] };
}

/**
 * @param {HTMLElement} card
 * @param {Place} place
 * @param {string} line
 * @returns {HTMLElement | undefined}
 */
function rowOf(card, place, line) {
  const numbers = all(`[data-view="${place.view}"] [data-section="${place.section}"] td.${line[0]}`, card);
  return around(numbers.find((it) => it.textContent === line.slice(1)) ?? null, "tr");
}

/**
 * The card of a place, loaded if it is missing or lacks the place's first line.
 * @param {Place} place
 * @returns {Promise<HTMLElement>}
 */
async function cardOf(place) {
  const [first] = place.lines;
  const present = document.getElementById(place.id);
  if (present && (!first || rowOf(present, place, first))) return present;
  const { path, view, section } = place;
  const card = one(".file", HTMLElement, await fetchPart({ part: "card", path, ...(first && { view, section, line: first }) }));
  const current = document.getElementById(card.id);
  if (current) current.replaceWith(card);
  else one("#visitors", HTMLElement).append(card);
  grew();
  return card;
}

/** @param {HTMLElement} card */
export function markCurrent(card) {
  for (const it of all(".current")) it.classList.remove("current");
  for (const it of [card, ...entriesOf(card.id)]) it.classList.add("current");
}

/**
 * The file tree's links to a card.
 * @param {string} id
 */
function entriesOf(id) {
  return all(`.entries a:is([href="#${CSS.escape(id)}"], [data-anchor="${CSS.escape(id)}"])`);
}

/** @param {boolean} scrolls */
async function reveal(scrolls) {
  const { hash } = location;
  const place = parse(hash);
  if (!place) return;
  try {
    const card = await cardOf(place);
    one("details", HTMLDetailsElement, card).open = true;
    await Promise.all(all(".pending", card).map(load));
    if (location.hash !== hash) return;
    markCurrent(card);
    for (const row of all("tr.target")) row.classList.remove("target");
    const rows = all("tr", card);
    const ends = place.lines.flatMap((line) => rowOf(card, place, line) ?? []).map((row) => rows.indexOf(row));
    const chosen = ends.length ? rows.slice(Math.min(...ends), Math.max(...ends) + 1) : [];
    for (const row of chosen) {
      row.classList.add("target");
      around(row, "details")?.setAttribute("open", "");
    }
    if (scrolls) (chosen[0] ?? card).scrollIntoView();
  } catch (error) {
    one("#results", HTMLElement).replaceChildren(failure(error));
  }
}

/**
 * @param {string} anchor
 * @param {boolean} scrolls
 */
function go(anchor, scrolls) {
  if (location.hash !== `#${anchor}`) history.pushState(null, "", `#${anchor}`);
  return reveal(scrolls);
}

/**
 * @param {HTMLElement} cell
 * @param {MouseEvent} event
 */
function chooseLine(cell, event) {
  const id = around(cell, ".file")?.id;
  const view = around(cell, "[data-view]")?.dataset.view;
  const section = around(cell, "[data-section]")?.dataset.section;
  const line = (cell.classList.contains("L") ? "L" : "R") + cell.textContent;
  const before = parse(location.hash);
  const isRange = event.shiftKey && before && before.id === id && before.view === view && before.section === section;
  const lines = [...(isRange ? before.lines.slice(0, 1) : []), line];
  const top = (/** @type {string} */ it) => (before && rowOf(one(`[id="${id}"]`, HTMLElement), before, it)?.getBoundingClientRect().top) ?? 0;
  lines.sort((a, b) => top(a) - top(b));
  return go([id, ...(view === "raw" ? [] : [view, section]), lines.join("-")].join(":"), false);
}

export function startAnchors() {
  onClick("[data-anchor]", (link) => go(link.dataset.anchor ?? "", true));
  onClick('.entries a[href^="#"]', (link) => go(link.getAttribute("href")?.slice(1) ?? "", true));
  onClick(".file td.n:not(:empty)", chooseLine);
  addEventListener("hashchange", () => reveal(true));
  void reveal(true);
}
