// Keeps the watches page up to date, together with what the reader has typed and selected.
import { Refusal, ask, say } from "./actions.js";
import { all, around, make, one } from "./dom.js";
import { morph } from "./morph.js";
import { showTimes } from "./times.js";

const REFRESH_MS = 4000;
const TYPING_MS = 200;
const STORAGE_KEY = `shipdiff ${location.pathname}`;

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Field */

/** The ids of the selected watches or events, on any page of the list. @type {Set<number>} */
export const selection = new Set();
/** What was typed and not yet saved, by form and field. @type {Map<string, string | boolean>} */
const drafts = new Map();
let latestRequest = 0;
let shownAddress = "";

/** @param {ParentNode} within */
export function fieldsOf(within) {
  return /** @type {Field[]} */ (all("form[data-action] [name]", within));
}

/** @param {Field} field */
const keyOf = (field) => `${field.form?.id} ${field.name}`;

/** @param {Field} field */
export const valueOf = (field) => (field instanceof HTMLInputElement && field.type === "checkbox" ? field.checked : field.value);

/**
 * Whether it differs from what the service has.
 * @param {Field} field
 */
export function isEdited(field) {
  if (field instanceof HTMLSelectElement) return field.selectedIndex !== Math.max(0, [...field.options].findIndex((option) => option.defaultSelected));
  return field instanceof HTMLInputElement && field.type === "checkbox" ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
}

/**
 * Notes a form's drafts as they are now.
 * @param {HTMLFormElement} form
 */
export function keepDrafts(form) {
  for (const field of fieldsOf(form)) {
    if (isEdited(field)) drafts.set(keyOf(field), valueOf(field));
    else drafts.delete(keyOf(field));
  }
  remember();
}

/** A typed secret is never written to the browser's storage. */
function remember() {
  const kept = [...drafts].filter(([key]) => !key.endsWith(" secret"));
  try {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ drafts: kept, selection: [...selection] }));
  } catch {
    // Storage is off or full, as after a large lockfile was pasted. Drafts then last until the page is left.
  }
}

function recall() {
  try {
    const kept = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "{}");
    for (const [key, value] of kept.drafts ?? []) drafts.set(key, value);
    for (const id of kept.selection ?? []) selection.add(id);
  } catch {
    // Storage is off.
  }
}

export function showSelection() {
  const [count, everything] = [document.getElementById("selected"), document.getElementById("select-all")];
  if (!count || !(everything instanceof HTMLInputElement)) return;
  const picks = /** @type {HTMLInputElement[]} */ (all(".row:not(.gone) > .pick"));
  for (const pick of picks) pick.checked = selection.has(Number(pick.value));
  const unseen = selection.size - picks.filter((pick) => pick.checked).length;
  count.textContent = selection.size ? `· ${selection.size} selected${unseen ? `, ${unseen} not shown here` : ""}` : "";
  everything.checked = picks.length > 0 && selection.size >= Number(everything.dataset.total) && picks.every((pick) => pick.checked);
  everything.indeterminate = selection.size > 0 && !everything.checked;
  remember();
}

/** The service lists the receivers once, and not for each watch. */
export function fillReceiverChoices() {
  const options = /** @type {HTMLOptionElement[]} */ (all("#receiver-choice option[id]:not(#choice-new)"));
  for (const select of all('.bulk [data-receivers], .row:has([aria-expanded="true"]) [data-receivers]')) {
    if (!(select instanceof HTMLSelectElement)) continue;
    const lacking = options.filter((option) => !select.form?.elements.namedItem(`keep-${option.value}`));
    const fresh = lacking.map((option) => make("option", { value: option.value }, option.text));
    if (select.dataset.receivers) fresh.unshift(make("option", { value: "" }, select.dataset.receivers));
    if (fresh.length === select.length && fresh.every((option, index) => option.isEqualNode(select.item(index)))) continue;
    const chosen = select.value;
    select.replaceChildren(...fresh);
    select.selectedIndex = Math.max(0, fresh.findIndex((option) => option.getAttribute("value") === chosen));
  }
}

/** Gives rows that have just appeared what the reader had in them. */
function showOwnState() {
  const drafted = fieldsOf(document).filter((field) => drafts.has(keyOf(field)) && drafts.get(keyOf(field)) !== valueOf(field));
  for (const field of drafted) {
    around(field, ".row")?.querySelector("[aria-expanded]")?.setAttribute("aria-expanded", "true");
    around(field, "details")?.setAttribute("open", "");
  }
  fillReceiverChoices();
  for (const field of drafted) {
    const draft = drafts.get(keyOf(field));
    Object.assign(field, typeof draft === "boolean" ? { checked: draft } : { value: draft });
    if (field instanceof HTMLSelectElement && field.selectedIndex < 0) field.selectedIndex = 0;
  }
  showSelection();
}

/**
 * What has left its list stays while it says what the reader did to it. An alert's last failure is no longer true then.
 * @param {Element} element
 */
function hasMessage(element) {
  const message = element.closest("#undelivered") ? ".said:not(:empty, .failed)" : ".said:not(:empty)";
  return element.matches(".row, #undelivered, #removed") && element.querySelector(message) !== null;
}

/** Never fails: if the service cannot be asked, the page says that it is out of date. */
export async function refresh() {
  const request = (latestRequest += 1);
  const [address, freshness] = [new URL(location.href), one("#freshness", HTMLElement)];
  address.searchParams.set("fragment", "1");
  try {
    const html = await (await ask(address)).text();
    if (request !== latestRequest) return;
    const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("watches");
    if (!fresh) throw new Refusal("You are signed out. Reload the page to sign in.");
    showTimes(fresh);
    const isSameView = shownAddress === location.search;
    morph(one("#watches", HTMLElement), fresh, (element) => isSameView && hasMessage(element));
    shownAddress = location.search;
    showOwnState();
    freshness.replaceChildren();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (request === latestRequest) say(freshness, "failed", `This page is out of date. ${error.message}`);
  }
}

async function keepFresh() {
  try {
    if (!document.hidden) await refresh();
  } finally {
    setTimeout(keepFresh, REFRESH_MS);
  }
}

/** @param {HTMLFormElement} form */
function startFilter(form) {
  const fields = /** @type {Field[]} */ (all("[name]:not([type=hidden])", form));
  let timer = 0;
  const apply = () => {
    const address = new URL(location.href);
    for (const { name, value } of fields) {
      if (value) address.searchParams.set(name, value);
      else address.searchParams.delete(name);
    }
    for (const page of ["start", "before"]) address.searchParams.delete(page);
    history.replaceState(null, "", address);
    void refresh();
  };
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(apply, TYPING_MS);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    apply();
  });
  addEventListener("popstate", () => {
    for (const field of fields) field.value = new URLSearchParams(location.search).get(field.name) ?? "";
  });
}

/** @param {HTMLElement} link */
export async function turnPage(link) {
  const section = around(link, "section");
  history.pushState(null, "", link.getAttribute("href"));
  await refresh();
  if (!link.isConnected) all(".pager > a", section)[0]?.focus({ preventScroll: true });
  if (section && section.getBoundingClientRect().top < 0) section.scrollIntoView();
}

export function startView() {
  shownAddress = location.search;
  recall();
  showOwnState();
  const filter = document.querySelector("form[data-filter]");
  if (filter instanceof HTMLFormElement) startFilter(filter);
  addEventListener("popstate", () => void refresh());
  document.addEventListener("input", (event) => {
    const form = around(event.target, "form[data-action]");
    if (form instanceof HTMLFormElement) keepDrafts(form);
  });
  document.addEventListener("visibilitychange", () => document.hidden || void refresh());
  setTimeout(keepFresh, REFRESH_MS);
}
