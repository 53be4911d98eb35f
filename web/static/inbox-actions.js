// What the controls of the inbox do.

import { Refusal, api } from "./actions.js";
import { make } from "./dom.js";
import { clear, count, formOf, idOf, read, were } from "./watch-actions.js";
import { selection } from "./watch-view.js";

/**
 * @param {HTMLElement} control
 * @param {number[]} ids
 * @returns {Promise<import("./watch-actions.js").Words>}
 */
async function resolve(control, ids) {
  const sent = read(formOf(control));
  const { changed, unchanged } = await api("POST", "events/resolve", { ids, note: sent.note });
  for (const id of ids) selection.delete(id);
  const rest = unchanged.length ? ` ${were(unchanged.length)} resolved by somebody else, whose note stays.` : "";
  if (!changed.length) throw new Refusal(`Nothing changed.${rest}`);
  clear(formOf(control), sent);
  return [`Resolved ${count(changed.length, "event")}.${rest}`, make("button", { "data-action": "reopen", value: JSON.stringify(changed) }, "Undo")];
}

/** @param {HTMLElement} control */
export const resolveOne = (control) => resolve(control, [Number(idOf(control))]);

/** @param {HTMLElement} control */
export const resolveSelected = (control) => resolve(control, [...selection]);

/** @param {HTMLElement} control */
export async function reopen(control) {
  const ids = JSON.parse(control.getAttribute("value") ?? `[${idOf(control)}]`);
  const { changed } = await api("POST", "events/reopen", { ids });
  if (!changed.length) throw new Refusal("Somebody else has reopened that already.");
  return `Reopened ${count(changed.length, "event")}.`;
}
