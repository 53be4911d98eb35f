// Filters a package's versions as one types, and keeps the picks on the button and in the address.
import { Refusal, ask, say } from "./actions.js";
import { drawChart } from "./chart.js";
import { all, around, make, one } from "./dom.js";
import { loadDetails } from "./history.js";

const TYPING_MS = 150;

export function startVersions() {
  const form = one("#versions", HTMLFormElement);
  const status = one(".said", HTMLElement, form);
  /** @type {AbortController | undefined} */
  let loading;
  let timer = 0;

  /** The page's address as the form stands. Of a hidden pick and a checked one, the checked one comes last and counts. */
  function address() {
    const url = new URL(form.dataset.page ?? "", location.href);
    for (const [name, value] of new FormData(form)) {
      if (name !== "q" && value) url.searchParams.set(name, String(value));
    }
    return url;
  }

  function showPicks() {
    const url = address();
    const [from, to] = [url.searchParams.get("from"), url.searchParams.get("to")];
    one(".named", HTMLElement, form).textContent = from ? `Compare ${from} → ${to}` : `Review ${to}`;
    history.replaceState(null, "", url);
  }

  async function load() {
    clearTimeout(timer);
    loading?.abort();
    const { signal } = (loading = new AbortController());
    const url = address();
    url.searchParams.set("fragment", "1");
    try {
      const html = await (await ask(url, { signal })).text();
      const page = new DOMParser().parseFromString(html, "text/html");
      const rows = one("#version-rows", HTMLElement);
      const hadFocus = rows.contains(document.activeElement);
      const shown = rows.querySelectorAll("tbody tr").length;
      rows.replaceWith(page.querySelector("#version-rows") ?? "");
      // The button that asked for more is gone, so the keyboard goes on from where it stood.
      if (hadFocus) all("tbody [name=from]", form).slice(0, shown + 1).at(-1)?.focus({ preventScroll: true });
      say(status, "working", `${form.querySelectorAll("tbody tr").length} shown`);
      showPicks();
      one("#chart", HTMLElement).hidden = Boolean(form.querySelector(".searching"));
      loadDetails();
    } catch (error) {
      if (signal.aborted) return;
      say(status, "failed", error instanceof Refusal ? error.message : "The versions could not be loaded. Try again.");
    }
    loading = undefined;
  }

  form.classList.add("live");
  loadDetails();
  addEventListener("resize", drawChart);
  form.addEventListener("input", ({ target }) => {
    if (!(target instanceof HTMLInputElement)) return;
    if (target.type === "radio") showPicks();
    // Rows that are on their way would bring the earlier picks back.
    if (target.type === "checkbox" || (target.type === "radio" && loading)) void load();
    if (target.type === "search") {
      clearTimeout(timer);
      timer = setTimeout(load, TYPING_MS);
    }
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && around(event.target, ".seek input")) {
      event.preventDefault();
      void load();
    }
    if (event.key !== "Enter" || !(event.target instanceof HTMLInputElement) || event.target.type !== "radio") return;
    event.preventDefault();
    form.requestSubmit(one(".primary", HTMLButtonElement, form));
  });
  form.addEventListener("submit", (event) => {
    const button = event.submitter;
    if (!(button instanceof HTMLButtonElement) || !button.hasAttribute("formaction")) return;
    event.preventDefault();
    if (button.name === "prereleases") one("[type=checkbox]", HTMLInputElement, form).checked = true;
    if (button.name === "all") button.before(make("input", { type: "hidden", name: "all", value: "1" }));
    void load();
  });
}
