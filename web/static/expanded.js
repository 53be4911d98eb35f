// A change of layout reloads the page. What the reader had expanded is then expanded again, by the same clicks.
import { all, around } from "./dom.js";
import { load } from "./parts.js";
import { reachCard } from "./reach.js";

/** @typedef {{ card: string, part: string }} Click `part` is the control's `data-load`. */

const KEY = `expanded ${location.pathname}`;
const MAX_CLICKS = 100;

/** @type {Click[]} */
const clicks = [];

/** @param {MouseEvent} event */
function note({ target }) {
  const [control, card] = [around(target, "[data-load]"), around(target, ".file")];
  if (control && card) clicks.push({ card: card.id, part: control.dataset.load ?? "" });
}

export function saveExpanded() {
  try {
    sessionStorage.setItem(KEY, JSON.stringify(clicks.slice(-MAX_CLICKS)));
  } catch {
    // Without storage, the page comes back as it first was.
  }
}

/** @param {Click} click */
async function repeat(click) {
  const card = await reachCard(click.card);
  for (const pending of all(".pending", card)) await load(pending);
  const control = all("[data-load]", card).find(({ dataset }) => dataset.load === click.part);
  if (!control) return;
  clicks.push(click);
  await load(control);
}

export async function restoreExpanded() {
  document.addEventListener("click", note, { capture: true });
  try {
    const saved = sessionStorage.getItem(KEY);
    sessionStorage.removeItem(KEY);
    for (const click of JSON.parse(saved ?? "[]")) await repeat(click);
  } catch {
    // Storage is off, or the service is away. The lines can still be expanded by hand.
  }
}
