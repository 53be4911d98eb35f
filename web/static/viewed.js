// "Viewed" marks, remembered in this browser for this very pair of archives, and shared by its tabs.
import { anchorOf } from "./anchors.js";
import { all, around, one } from "./dom.js";
import { GREW } from "./parts.js";
import { keepPlace } from "./position.js";

/** @type {Set<string>} The ids of the viewed files' cards. */
let viewed = new Set();
/** Storage may be switched off or full. The marks then last as long as the page. */
let hasStorage = true;

/** @returns {string} */
function storageKey() {
  const { searchParams } = new URL(one("#diff", HTMLElement).dataset.source ?? "", location.href);
  return `viewed ${searchParams.get("from_digest")} ${searchParams.get("to_digest")}`;
}

function recall() {
  try {
    if (hasStorage) viewed = new Set(localStorage.getItem(storageKey())?.split(" ").filter(Boolean));
  } catch {
    hasStorage = false;
  }
}

function remember() {
  try {
    localStorage.setItem(storageKey(), [...viewed].join(" "));
  } catch {
    hasStorage = false;
  }
}

/**
 * @param {HTMLElement} card
 * @returns {HTMLInputElement}
 */
function checkbox(card) {
  return one(".viewed input", HTMLInputElement, card);
}

/** Only a card that has just come is closed: a mark from another tab must not take away what is being read here. */
function showNew() {
  for (const card of all(".file:not([data-marked])")) {
    card.dataset.marked = "";
    checkbox(card).checked = viewed.has(card.id);
    if (viewed.has(card.id)) one("details", HTMLDetailsElement, card).open = false;
  }
  for (const entry of all(".entries li > a")) entry.classList.toggle("seen", viewed.has(anchorOf(entry)));
  const progress = one("#progress progress", HTMLProgressElement);
  const [count, text] = [one("#viewed-count", HTMLElement), `${viewed.size} of ${progress.getAttribute("max")} viewed`];
  progress.value = viewed.size;
  if (count.textContent !== text) count.textContent = text;
}

function catchUp() {
  recall();
  showNew();
  for (const card of all(".file")) checkbox(card).checked = viewed.has(card.id);
}

export function startViewed() {
  recall();
  document.addEventListener(GREW, showNew);
  addEventListener("storage", ({ key }) => (key === null || key === storageKey()) && catchUp());
  addEventListener("pageshow", catchUp);
  document.addEventListener("change", ({ target }) => {
    const card = around(target, ".file");
    if (!card || !(target instanceof HTMLInputElement)) return;
    const isViewed = target.checked;
    recall();
    if (isViewed) viewed.add(card.id);
    else viewed.delete(card.id);
    remember();
    keepPlace(() => (one("details", HTMLDetailsElement, card).open = !isViewed));
    catchUp();
  });
}
