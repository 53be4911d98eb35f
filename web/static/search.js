// Searching all changed lines, and filtering the file tree. The server does both, since it has every file.
import { one } from "./dom.js";
import { failure, fetchPart, grew } from "./parts.js";

const TYPING_PAUSE_MS = 120;

/**
 * Keeps `box` showing the part for what `input` holds. A late answer to an earlier question is dropped.
 * @param {HTMLInputElement} input
 * @param {HTMLElement} box
 * @param {(text: string) => Promise<Node | string>} answer
 */
async function refresh(input, box, answer) {
  const text = input.value;
  box.setAttribute("aria-busy", "true");
  const shown = await answer(text).catch(failure);
  if (input.value !== text) return;
  box.replaceChildren(shown);
  box.removeAttribute("aria-busy");
  grew();
}

export function startSearch() {
  const results = one("#results", HTMLElement);
  const search = one("#search [type=search]", HTMLInputElement);
  search.form?.addEventListener("submit", async (event) => {
    event.preventDefault();
    await refresh(search, results, async (text) => text && fetchPart({ part: "search", search: text }));
    results.scrollIntoView({ block: "center" });
  });
  search.addEventListener("input", () => search.value || results.replaceChildren());

  const filter = one("#filter", HTMLInputElement);
  let timer = 0;
  filter.addEventListener("input", () => {
    clearTimeout(timer);
    const answer = (/** @type {string} */ text) => fetchPart({ part: "tree", filter: text });
    timer = setTimeout(() => refresh(filter, one("#entries", HTMLElement), answer), TYPING_PAUSE_MS);
  });
}
