// A file's heading counts the lines of the view that it shows. The tree and the totals count the files' own lines.
import { anchorOf } from "./anchors.js";
import { all, around, one } from "./dom.js";
import { askPart, failure, GREW, grow, notify } from "./parts.js";

/** @typedef {{ added: number | string, removed: number | string }} Counts */

/** @type {Map<string, Counts>} Of the files in which ignoring whitespace makes a difference. */
let recounted = new Map();

/**
 * @param {HTMLElement | undefined} place
 * @param {Counts | undefined} counts
 */
function write(place, counts) {
  if (!place || !counts) return;
  for (const [selector, text] of Object.entries({ ".plus": `+${counts.added}`, ".minus": `−${counts.removed}` })) {
    const count = one(selector, HTMLElement, place);
    if (count.textContent !== text) count.textContent = text;
  }
}

function show() {
  for (const body of all(".body:not([data-counted])")) {
    const [card, { added = "", removed = "" }] = [around(body, ".file"), body.dataset];
    body.dataset.counted = "";
    write(card, { added, removed });
  }
  if (!recounted.size) return;
  for (const entry of all(".entries li > a")) write(entry, recounted.get(anchorOf(entry)));
  for (const card of all(".file:has(.pending)")) write(card, recounted.get(card.id));
}

async function recount() {
  try {
    const { total, files } = await (await askPart({ part: "counts" })).json();
    recounted = new Map(files);
    grow(() => write(one("#totals", HTMLElement), total));
  } catch (error) {
    const retry = () => {
      notify();
      return recount();
    };
    notify(failure("The totals still count changes of whitespace.", error, retry));
  }
}

export function startCounts() {
  document.addEventListener(GREW, show);
  if (document.querySelector("[data-setting=whitespace][aria-current]")) void recount();
}
