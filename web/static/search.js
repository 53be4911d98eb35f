// Searching all changed lines, and stepping through the matches. The address keeps the search, for reloading and Back.
import { anchorOf, go, WENT } from "./anchors.js";
import { all, onClick, one } from "./dom.js";
import { failure, fetchPart, grow, notify } from "./parts.js";

/** What the results on screen are for. */
let searched = "";
/** The match that was last gone to. */
let index = -1;

const searchBox = () => one("#search [type=search]", HTMLInputElement);
const hits = () => all(".results a");

function showState() {
  const links = hits();
  const here = links.findIndex((link) => `#${anchorOf(link)}` === location.hash);
  if (here >= 0) index = here;
  for (const [at, link] of links.entries()) link.ariaCurrent = at === index ? "true" : null;
  one("#hits", HTMLElement).hidden = !searched;
  const count = index < 0 ? `${links.length} found` : `${index + 1} of ${links.length}`;
  one("#hit-count", HTMLElement).textContent = links.length ? count : "No match";
  for (const button of all("#hits button")) button.hidden = !links.length;

  const [link, list] = [links[index], all(".results ul")[0]];
  if (link && list && here >= 0) {
    const [frame, { top, bottom }] = [list.getBoundingClientRect(), link.getBoundingClientRect()];
    list.scrollTop += Math.min(0, top - frame.top) + Math.max(0, bottom - frame.bottom);
  }

  const address = new URL(location.href);
  if (searched) address.searchParams.set("search", searched);
  else address.searchParams.delete("search");
  if (searched !== (new URLSearchParams(location.search).get("search") ?? "")) history.replaceState(history.state, "", address);
}

/** @param {number} step */
export function stepHit(step) {
  const links = hits();
  const next = links.at(index < 0 ? Math.min(step, 0) : (index + step) % links.length);
  const isAtHit = links.some((link) => `#${anchorOf(link)}` === location.hash);
  if (next) void go(anchorOf(next), isAtHit);
}

/** A late answer to an earlier question is dropped. */
async function search() {
  const [text, form] = [searchBox().value, one("#search", HTMLElement)];
  form.setAttribute("aria-busy", "true");
  try {
    const part = text && (await fetchPart({ part: "search", search: text }));
    if (searchBox().value !== text) return;
    [searched, index] = [text, -1];
    notify();
    grow(() => one("#results", HTMLElement).replaceChildren(part));
    showState();
    if (index < 0) stepHit(1);
  } catch (error) {
    if (searchBox().value === text) notify(failure("The search failed.", error, search));
  } finally {
    form.removeAttribute("aria-busy");
  }
}

export function focusSearch() {
  searchBox().focus({ preventScroll: true });
  searchBox().select();
}

export function startSearch() {
  const input = searchBox();
  searched = input.defaultValue;
  input.form?.addEventListener("submit", (event) => {
    event.preventDefault();
    if (input.value === searched) stepHit(1);
    else void search();
  });
  input.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      input.value = "";
      void search();
    }
    if (event.key !== "Enter" || !event.shiftKey || input.value !== searched) return;
    event.preventDefault();
    stepHit(-1);
  });
  input.addEventListener("input", () => input.value || search());
  onClick("#hits button", (button) => stepHit(Number(button.dataset.step)));
  document.addEventListener(WENT, showState);
}
