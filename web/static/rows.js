// Names for the rows of a card, which stay true when the card is drawn again or in another layout.
import { all, around } from "./dom.js";

/** @typedef {{ view: string, section: string, number: string }} Line `number` is `R12`, or `L12` for the old side. */

/**
 * @param {HTMLElement} cell A line's number.
 * @returns {Line}
 */
export function lineOfCell(cell) {
  return {
    view: around(cell, "[data-view]")?.dataset.view ?? "raw",
    section: around(cell, "[data-section]")?.dataset.section ?? "0",
    number: (cell.classList.contains("L") ? "L" : "R") + cell.textContent,
  };
}

/**
 * The number that a row goes by: the new side's, if it has one.
 * @param {HTMLElement} row
 */
export function numberCell(row) {
  return all("td.n:not(:empty)", row).at(-1);
}

/**
 * @param {HTMLElement} card
 * @param {Line} line
 * @returns {HTMLElement | undefined}
 */
export function rowOf(card, { view, section, number }) {
  const cells = all(`[data-view="${view}"] [data-section="${section}"] td.${number[0]}`, card);
  return around(cells.find((cell) => cell.textContent === number.slice(1)) ?? null, "tr");
}

/**
 * The rows from one to another, and whatever stands for lines that are left out between them.
 * @param {HTMLElement} card
 * @param {HTMLElement[]} ends
 */
export function between(card, ends) {
  const rows = all("tr, .gap", card);
  const indices = ends.map((row) => rows.indexOf(row));
  return ends.length ? rows.slice(Math.min(...indices), Math.max(...indices) + 1) : [];
}

/**
 * What lies in a closed card or hunk may still have a size and a position.
 * @param {HTMLElement} element
 */
export function isShown(element) {
  return element.isConnected && !around(element.parentElement, "details:not([open])");
}
