// Loads parts of the diff page from the server, on a click or as they near the viewport.
import { all, around, make, onClick, one, patiently } from "./dom.js";

/** Sent on the document after a part has been put into the page. */
export const GREW = "shipdiff:grew";

const nearby = new IntersectionObserver(
  (entries) => {
    for (const { isIntersecting, target } of entries) {
      // What lies in a closed card may still have a position.
      if (isIntersecting && target instanceof HTMLElement && !around(target, "details:not([open])")) void load(target);
    }
  },
  { rootMargin: "1200px 0px" },
);

/** @type {WeakMap<HTMLElement, Promise<void>>} */
const loading = new WeakMap();

/**
 * A part of this comparison, as HTML that the server has escaped.
 * @param {Record<string, string>} parameters
 * @returns {Promise<DocumentFragment>}
 */
export async function fetchPart(parameters) {
  const url = new URL(one("#diff", HTMLElement).dataset.source ?? "", location.href);
  for (const [key, value] of Object.entries({ ...parameters, fragment: "1" })) url.searchParams.set(key, value);
  const response = await patiently(url);
  const template = document.createElement("template");
  template.innerHTML = await response.text();
  if (!response.ok) throw new Error(template.content.querySelector(".lead")?.textContent ?? response.statusText);
  return template.content;
}

/**
 * @param {unknown} error
 * @returns {HTMLElement}
 */
export function failure(error) {
  const cause = error instanceof Error ? error.message : String(error);
  return make("p", { class: "note remark", role: "alert" }, `This could not be loaded: ${cause}`);
}

export function grew() {
  for (const element of all("[data-auto]")) nearby.observe(element);
  document.dispatchEvent(new Event(GREW));
}

/**
 * Replaces the slot around a control with the part that the control names.
 * @param {HTMLElement} control
 * @returns {Promise<void>}
 */
export function load(control) {
  const started = loading.get(control) ?? replace(control).finally(() => loading.delete(control));
  loading.set(control, started);
  return started;
}

/** @param {HTMLElement} control */
async function replace(control) {
  const slot = around(control, "[data-slot]");
  const { view = "", context = "" } = around(control, ".body")?.dataset ?? {};
  const path = around(control, ".file")?.dataset.path ?? "";
  nearby.unobserve(control);
  control.removeAttribute("data-auto");
  try {
    const part = await fetchPart({ path, view, context, ...Object.fromEntries(new URLSearchParams(control.dataset.load)) });
    // A card that a link brought in early takes its proper place.
    for (const card of all(".file", part)) {
      const early = document.getElementById(card.id);
      if (early) card.replaceWith(early);
    }
    const successor = slot?.contains(document.activeElement) ? all("[aria-current], [data-load], summary", part)[0] : undefined;
    slot?.replaceWith(part);
    successor?.focus({ preventScroll: true });
    grew();
  } catch (error) {
    slot?.before(failure(error));
  }
}

export function startParts() {
  onClick("[data-load]", load);
  const loadOpened = (/** @type {Event} */ { target }) => {
    const pending = target instanceof HTMLDetailsElement && target.open ? all(":scope > [data-auto]", target) : [];
    for (const control of pending) {
      nearby.unobserve(control);
      nearby.observe(control);
    }
  };
  document.addEventListener("toggle", loadOpened, true);
  grew();
}
