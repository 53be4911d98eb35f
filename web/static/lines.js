// Choosing a line or a range to link to, by mouse or by keyboard.
import { highlight, setAddress } from "./anchors.js";
import { all, around, onClick } from "./dom.js";
import { offerOrigin } from "./origin.js";
import { bringIntoView, currentCard, firstVisibleRow } from "./position.js";
import { between, isShown, lineOfCell, numberCell } from "./rows.js";

/** @type {HTMLElement | undefined} The number from which a range grows. */
let origin;

/**
 * @param {HTMLElement} cell
 * @param {boolean} extending
 * @param {boolean} replaces
 */
function choose(cell, extending, replaces) {
  const card = around(cell, ".file");
  if (!card) return;
  const line = lineOfCell(cell);
  // After a reload, a range grows from the line that the address names.
  const [marked] = all("tr.target", card);
  let start = origin?.isConnected && around(origin, "tr.target") ? origin : marked && numberCell(marked);
  if (!extending || !start || !card.contains(start) || lineOfCell(start).section !== line.section) start = cell;
  origin = start;
  const ends = start.compareDocumentPosition(cell) & Node.DOCUMENT_POSITION_PRECEDING ? [cell, start] : [start, cell];
  const numbers = new Set(ends.map((end) => lineOfCell(end).number));
  const view = line.view === "raw" && line.section === "0" ? [] : [line.view, line.section];
  setAddress([card.id, ...view, [...numbers].join("-")].join(":"), replaces);
  highlight(between(card, ends.flatMap((end) => around(end, "tr") ?? [])));
  offerOrigin(cell);
  cell.tabIndex = -1;
  cell.focus({ preventScroll: true });
}

/** Links to the first changed line on screen, from where the arrow keys move on. */
export function chooseVisibleLine() {
  const card = currentCard();
  const first = card && firstVisibleRow(card);
  if (!card || !first) return;
  const rows = all("tr", card).filter(isShown);
  const visible = rows.slice(rows.indexOf(first)).filter((row) => row.getBoundingClientRect().top < innerHeight);
  const row = visible.find((row) => row.matches(".target")) ?? visible.find((row) => row.querySelector(".add, .del")) ?? first;
  const cell = numberCell(row);
  if (cell) choose(cell, false, false);
}

/** @param {KeyboardEvent} event */
function step(event) {
  const [row, card] = [around(event.target, "tr:has(> td.n:focus)"), around(event.target, ".file")];
  if (!row || !card || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") return around(event.target, "td")?.blur();
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  // Once the line is scrolled out of sight, the arrows are for scrolling again.
  const { top, bottom } = row.getBoundingClientRect();
  if (bottom < 0 || top > innerHeight) return;
  event.preventDefault();
  const rows = all("tr", card).filter(isShown);
  const next = rows[rows.indexOf(row) + (event.key === "ArrowDown" ? 1 : -1)];
  const cell = next && numberCell(next);
  if (!next || !cell) return;
  choose(cell, event.shiftKey, true);
  bringIntoView(next);
}

export function startLines() {
  onClick(".file td.n:not(:empty)", (cell, event) => choose(cell, event.shiftKey, false));
  document.addEventListener("keydown", step);
}
