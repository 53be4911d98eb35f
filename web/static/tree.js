// The file tree: its filter, its keys, and following the current file. The server filters, since it has every file.
import { anchorOf, go } from "./anchors.js";
import { all, around, onClick, one } from "./dom.js";
import { addBatch, failure, fetchPart, GREW, grow } from "./parts.js";
import { keepPlace, MOVED, moveToHeight } from "./position.js";

const TYPING_PAUSE_MS = 120;
const EDGE = 40;

/** The filter that the tree on screen was drawn for. */
let shownFilter = "";
/** @type {WeakSet<HTMLElement>} What the reader opened or closed stays so. */
const handled = new WeakSet();
/** @type {Set<string>} */
const requested = new Set();

const filterBox = () => one("#filter", HTMLInputElement);

/**
 * The tree's links to a card.
 * @param {string} id
 */
function entriesOf(id) {
  return all(`.entries a:is([href="#${CSS.escape(id)}"], [data-anchor="${CSS.escape(id)}"])`);
}

/**
 * On a narrow screen the tree and the search results are a sheet under the tools.
 * @param {boolean} isOpen
 */
function showSheet(isOpen) {
  one("#side", HTMLElement).classList.toggle("open", isOpen);
  one("#show-files", HTMLElement).setAttribute("aria-expanded", String(isOpen));
  if (!isOpen) return;
  // The sheet hangs from the tools, so the header is scrolled away as far as the page's length allows.
  const tools = () => one(".tools", HTMLElement).getBoundingClientRect();
  if (tools().top > 0 && one("#show-files", HTMLElement).offsetWidth) moveToHeight(scrollY + tools().top);
  one("#side", HTMLElement).style.setProperty("--from", `${tools().bottom}px`);
  follow();
}

export function focusFilter() {
  keepPlace(() => (one("#file-list", HTMLDetailsElement).open = true));
  showSheet(true);
  filterBox().focus({ preventScroll: true });
  filterBox().select();
}

/**
 * Scrolls the tree alone: `scrollIntoView` would move the page too.
 * @param {HTMLElement} row
 */
function scrollTreeTo(row) {
  const list = one("#entries", HTMLElement);
  const [frame, { top, bottom }] = [list.getBoundingClientRect(), row.getBoundingClientRect()];
  const end = Math.min(frame.bottom, innerHeight);
  if (top < frame.top + EDGE || end < frame.top + 3 * EDGE) list.scrollTop += top - frame.top - EDGE;
  else if (bottom > end - EDGE) list.scrollTop += bottom - end + EDGE;
}

/**
 * The folders and the group that hold a row, the innermost first.
 * @param {HTMLElement} row
 * @returns {HTMLElement[]}
 */
function parentsOf(row) {
  const parent = around(row.matches("summary") ? (row.parentElement?.parentElement ?? null) : row, "#entries details");
  return parent ? [parent, ...parentsOf(one("summary", HTMLElement, parent))] : [];
}

function markCurrent() {
  const [card] = all(".file.current");
  const [entry] = card ? entriesOf(card.id) : [];
  for (const other of all(".entries [aria-current]")) if (other !== entry) other.removeAttribute("aria-current");
  entry?.setAttribute("aria-current", "location");
  return { card, entry };
}

function follow() {
  const { card, entry } = markCurrent();
  if (!entry) return void (card && !shownFilter && loadEntry(Number(card.dataset.order)));
  for (const parent of parentsOf(entry)) if (!handled.has(parent)) parent.setAttribute("open", "");
  const closed = parentsOf(entry).findLast((parent) => !parent.hasAttribute("open"));
  scrollTreeTo(closed ? one("summary", HTMLElement, closed) : entry);
}

/** @param {number} order A file's place in the reading order. */
async function loadEntry(order) {
  const list = all(".entries").findLast(({ dataset }) => Number(dataset.first) <= order);
  if (!list) return;
  const index = order - Number(list.dataset.first);
  const wanted = { part: "entries", group: list.dataset.group ?? "", start: String(index - (index % Number(list.dataset.size))) };
  const key = JSON.stringify(wanted);
  if (requested.has(key)) return;
  requested.add(key);
  // Nobody asked for this, so a failure is not shown. The next file tries again.
  const part = await fetchPart(wanted).catch(() => undefined);
  if (part && list.isConnected) {
    addBatch(list, part);
    follow();
  }
  requested.delete(key);
}

/** A late answer to an earlier question is dropped. */
async function applyFilter() {
  const [filter, list] = [filterBox().value.trim(), one("#entries", HTMLElement)];
  if (filter === shownFilter && !list.querySelector(":scope > .unloaded")) return list.removeAttribute("aria-busy");
  list.setAttribute("aria-busy", "true");
  const part = await fetchPart({ part: "tree", filter }).catch((error) => failure("The files could not be filtered.", error, applyFilter));
  if (filterBox().value.trim() !== filter) return;
  shownFilter = filter;
  grow(() => list.replaceChildren(part));
  list.removeAttribute("aria-busy");
  list.scrollTop = 0;
  if (!filter) follow();
}

function visibleRows() {
  return all("#entries :is(a, summary)").filter((row) => parentsOf(row).every((parent) => parent.hasAttribute("open")));
}

/** @param {HTMLElement | undefined} row */
function focusRow(row) {
  row?.focus({ preventScroll: true });
  if (row) scrollTreeTo(row);
}

/** @param {KeyboardEvent} event */
async function leaveFilter(event) {
  if (event.key !== "Enter" && event.key !== "ArrowDown") return;
  event.preventDefault();
  await applyFilter();
  const first = visibleRows().find((row) => row.matches("li > a"));
  if (event.key === "ArrowDown") return focusRow(first ?? visibleRows()[0]);
  if (!first) return;
  filterBox().blur();
  showSheet(false);
  await go(anchorOf(first));
}

/** @param {KeyboardEvent} event */
function walk(event) {
  const row = around(event.target, "a, summary");
  if (!row || event.ctrlKey || event.metaKey || event.altKey) return;
  const rows = visibleRows();
  const index = rows.indexOf(row);
  const folder = row.parentElement instanceof HTMLDetailsElement ? row.parentElement : undefined;
  const [parent] = parentsOf(row);
  /** @type {Record<string, () => unknown>} */
  const moves = {
    ArrowDown: () => focusRow(rows[index + 1]),
    ArrowUp: () => (index ? focusRow(rows[index - 1]) : filterBox().focus({ preventScroll: true })),
    ArrowRight: () => folder && (folder.open ? focusRow(rows[index + 1]) : row.click()),
    ArrowLeft: () => (folder?.open ? row.click() : focusRow(parent && one("summary", HTMLElement, parent))),
    Home: () => focusRow(rows[0]),
    End: () => focusRow(rows.at(-1)),
  };
  if (!Object.hasOwn(moves, event.key)) return;
  event.preventDefault();
  moves[event.key]?.();
}

/** A change of layout reloads the page, and must not lose the filter. */
function keepFilterOverReloads() {
  const key = `filter ${location.pathname}`;
  const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  try {
    const kept = sessionStorage.getItem(key);
    sessionStorage.removeItem(key);
    addEventListener("pagehide", () => filterBox().value && sessionStorage.setItem(key, filterBox().value));
    if (!kept || navigation?.type !== "reload") return;
    filterBox().value = kept;
    void applyFilter();
  } catch {
    // Storage is off.
  }
}

export function startTree() {
  keepFilterOverReloads();
  let timer = 0;
  filterBox().addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(applyFilter, TYPING_PAUSE_MS);
  });
  filterBox().addEventListener("keydown", leaveFilter);
  one("#entries", HTMLElement).addEventListener("keydown", walk);
  document.addEventListener(MOVED, follow);
  document.addEventListener(GREW, markCurrent);

  const button = one("#show-files", HTMLElement);
  button.setAttribute("role", "button");
  showSheet(false);
  onClick("#show-files", () => showSheet(button.getAttribute("aria-expanded") !== "true"));
  document.addEventListener("keydown", ({ key }) => key === "Escape" && showSheet(false));
  document.addEventListener("click", ({ target }) => {
    const toggled = around(target, "#entries summary")?.parentElement;
    if (toggled) handled.add(toggled);
    if (around(target, "#side li > a") || !around(target, "#side, .tools, .unloaded")) showSheet(false);
  });
}
