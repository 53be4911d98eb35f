// Loads the details of the releases that are in view. In a search, those that change nothing make way for the next.
import { Refusal, ask } from "./actions.js";
import { drawChart } from "./chart.js";
import { all, make, one } from "./dom.js";

const AT_ONCE = 3;
/** A search stops after this many releases, until the reader asks for more. */
const SEARCH_STEP = 50;

/** @type {AbortController | undefined} */
let current;

/** Starts anew on the rows that the page has now. */
export function loadDetails() {
  current?.abort();
  const { signal } = (current = new AbortController());
  const [rows, seekOn] = [one("#version-rows", HTMLElement), one("#seek-on", HTMLElement)];
  const isSearch = rows.matches(".searching");
  const page = new URL(location.href);
  /** @type {Set<Element>} */
  const inView = new Set();
  let [running, allowed] = [0, isSearch ? SEARCH_STEP : Infinity];

  function report() {
    const [seen, untouched] = [all(".details", rows).length, all(".untouched", rows).length];
    const absent = all(".absent code", rows);
    const tally = seen > 0 && absent.length === seen ? `None of the ${seen} releases looked at has ${absent[0]?.textContent}.` : `${seen - untouched} of the ${seen} releases looked at changed it.`;
    one("#sought", HTMLElement).textContent = isSearch ? tally : "";
    seekOn.hidden = allowed > 0 || !rows.querySelector("[data-release]");
    drawChart();
  }

  /**
   * @param {HTMLElement} cell
   * @param {string} release
   */
  async function load(cell, release) {
    const url = new URL(page);
    for (const [key, value] of Object.entries({ part: "details", fragment: "1", release })) url.searchParams.set(key, value);
    delete cell.dataset.release;
    observer.unobserve(cell);
    cell.setAttribute("aria-busy", "true");
    try {
      cell.innerHTML = await (await ask(url, { signal })).text();
    } catch (error) {
      if (signal.aborted) return;
      const retry = make("button", { type: "button" }, "Try again");
      retry.addEventListener("click", () => void load(cell, release));
      cell.replaceChildren(make("span", { class: "said failed" }, error instanceof Refusal ? error.message : "This failed."), " ", retry);
    }
    cell.removeAttribute("aria-busy");
    report();
  }

  function advance() {
    const waiting = all("[data-release]", rows).filter((cell) => inView.has(cell));
    for (const cell of waiting.slice(0, Math.min(AT_ONCE - running, allowed))) {
      running += 1;
      allowed -= 1;
      void load(cell, cell.dataset.release ?? "").then(() => {
        running -= 1;
        if (!signal.aborted) advance();
      });
    }
  }

  const observer = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) inView.add(target);
      else inView.delete(target);
    }
    advance();
  });
  for (const cell of all("[data-release]", rows)) observer.observe(cell);
  signal.addEventListener("abort", () => observer.disconnect());
  const goOn = () => {
    allowed = SEARCH_STEP;
    report();
    advance();
  };
  seekOn.addEventListener("click", goOn, { signal });
  report();
}
