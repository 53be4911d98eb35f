// Loads and opens whatever it takes for a file, or lines of one, to be on the page.
import { all, around, one } from "./dom.js";
import { addBatch, fetchPart, fill } from "./parts.js";
import { keepPlace } from "./position.js";
import { between, lineOfCell, numberCell, rowOf } from "./rows.js";

/** @typedef {import("./rows.js").Line} Line */
/** @typedef {{ at: string, text: string }} Code Its column and its text. Either may be empty. */

const ALL_LINES = String(2 ** 32 - 1);
/** A longer range is marked as far as these pages of its file reach. */
const MAX_RANGE_PAGES = 10;

/**
 * A file's card, among its neighbours.
 * @param {string} id
 * @returns {Promise<HTMLElement>}
 */
export async function reachCard(id) {
  const path = new URLSearchParams(`path=${id.slice("f:".length).replaceAll("+", "%2B").replaceAll("&", "%26")}`).get("path") ?? "";
  const present = () => document.getElementById(id) ?? all(".file").find(({ dataset }) => [dataset.path, dataset.oldPath].includes(path));
  if (!present()) {
    const part = await fetchPart({ part: "batch", path });
    keepPlace(() => document.getElementById("single")?.remove());
    await settleSingle();
    addBatch(one("#cards", HTMLElement), part);
  }
  const card = present();
  if (!card) throw new Error(`No card came for ${path}`);
  return card;
}

/** The page of a single file becomes the whole diff when the reader moves on, so its card needs its neighbours too. */
async function settleSingle() {
  const [single] = all("#cards > .file");
  if (single) addBatch(one("#cards", HTMLElement), await fetchPart({ part: "batch", path: single.dataset.path ?? "" }));
}

/**
 * @param {HTMLElement} card
 * @param {Record<string, string>} parameters
 * @param {AbortSignal} signal
 */
async function redraw(card, parameters, signal) {
  const part = await fetchPart({ part: "body", path: card.dataset.path ?? "", ...parameters });
  signal.throwIfAborted();
  fill(one(":scope > details > [data-slot]", HTMLElement, card), part);
}

/**
 * The rows of a line or a range, opened. There are none if the file has no such line.
 * @param {HTMLElement} card
 * @param {Line[]} ends Without a view, it is the one in which `text` is best read.
 * @param {Code} code In the first line. It is opened and marked as `.found`.
 * @param {AbortSignal} signal
 * @returns {Promise<HTMLElement[]>}
 */
export async function reachRows(card, ends, { at, text }, signal) {
  const [first] = ends;
  if (!first) return [];
  const found = () => ends.flatMap((line) => rowOf(card, line) ?? []);
  const isWhole = () => found().length === ends.length && !between(card, found()).some((row) => row.matches(".gap"));
  const wanted = { view: first.view, section: first.section, line: first.number, at, text };
  // The text's mark is drawn by the server, and one page has one.
  if (text) for (const mark of all("#found, #line")) mark.removeAttribute("id");
  if (text || !rowOf(card, first)) await redraw(card, wanted, signal);
  // Only the server knows where a line of the file itself is in the view that it has picked.
  if (!first.view) ends = all("#line", card).flatMap((row) => numberCell(row) ?? []).map(lineOfCell);
  if (rowOf(card, first) && !isWhole()) {
    await redraw(card, { ...wanted, context: ALL_LINES }, signal);
    for (let pages = 1; pages < MAX_RANGE_PAGES && !isWhole(); pages += 1) {
      const [more] = all(".body > .more[data-slot]", card);
      if (!more) break;
      const asked = Object.fromEntries(new URLSearchParams(more.dataset.load));
      const part = await fetchPart({ path: card.dataset.path ?? "", view: first.view, context: ALL_LINES, ...asked });
      signal.throwIfAborted();
      if (more.isConnected) fill(more, part);
    }
  }
  const last = rowOf(card, first) && !isWhole() ? all(`[data-section="${first.section}"] tr`, card).slice(-1) : [];
  const rows = between(card, [...found(), ...last]);
  keepPlace(() => {
    for (const row of rows) around(row, "details")?.setAttribute("open", "");
    if (rows.length) one("details", HTMLDetailsElement, card).open = true;
  });
  return rows;
}
