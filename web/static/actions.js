// Actions that change something: each runs once at a time, and says beside its control what came of it.
import { around, make } from "./dom.js";

/** A failure whose message is written for people. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} [status] The answer's, if there was one.
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * Like `fetch`, but asks again while the service is still working, and fails only with a `Refusal` or an abort.
 * @param {URL | string} url
 * @param {RequestInit} [options]
 * @returns {Promise<Response>}
 */
export async function ask(url, options) {
  // The service takes a session's cookie for a change only with this header, which another site cannot send.
  const headers = new Headers(options?.headers);
  headers.set("x-shipdiff-page", "true");
  for (;;) {
    const response = await fetch(url, { ...options, headers }).catch((error) => {
      throw options?.signal?.aborted ? error : new Refusal("The service cannot be reached. Check the connection and try again.");
    });
    if (response.ok) return response;
    if (response.status !== 503 || !response.headers.has("x-shipdiff-working")) throw await refusal(response);
  }
}

/** @param {Response} response */
async function refusal(response) {
  const { status } = response;
  if (status === 401) return new Refusal("You are not signed in with a token that may do this.", status);
  const type = response.headers.get("content-type") ?? "";
  const body = await response.text().catch(() => "");
  let reason = "";
  if (type.startsWith("application/problem+json")) reason = JSON.parse(body).detail;
  else if (type.startsWith("text/html")) reason = new DOMParser().parseFromString(body, "text/html").querySelector(".failure .lead")?.textContent ?? "";
  if (!reason) return new Refusal(`The service failed (status ${status}). Try again.`, status);
  return new Refusal(reason.charAt(0).toUpperCase() + reason.slice(1) + (/[.?!]$/.test(reason) ? "" : "."), status);
}

/**
 * Calls the JSON API as whoever is signed in.
 * @param {string} method
 * @param {string} path Below `/api/v1/`.
 * @param {unknown} [body]
 * @returns {Promise<any>} The answer's JSON, if it has any.
 */
export async function api(method, path, body) {
  const headers = { "content-type": "application/json" };
  const response = await ask(`/api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
  return response.status === 204 ? undefined : response.json();
}

/**
 * One of the service's messages, with what it puts between backticks set as code.
 * @param {string} message
 * @returns {(Node | string)[]}
 */
export function prose(message) {
  return message.split(/`([^`]*)`/).map((part, index) => (index % 2 ? make("code", {}, part) : part));
}

/**
 * Writes into a `.said` element.
 * @param {HTMLElement} place
 * @param {"working" | "done" | "failed"} state
 * @param {...(Node | string)} words
 */
export function say(place, state, ...words) {
  place.classList.remove("working", "done", "failed");
  place.classList.add(state);
  place.replaceChildren(...words);
}

/**
 * Runs `work` unless `control` is busy already. The control keeps its focus, which a disabled one would lose.
 * @param {HTMLElement} control
 * @param {string} working What to say meanwhile.
 * @param {() => Promise<string | (Node | string)[] | void>} work Gives what happened.
 * @param {HTMLElement} [place] Where to say it, if not right after the control.
 * @returns {Promise<boolean>} Whether it was done.
 */
export async function act(control, working, work, place = placeAfter(control)) {
  if (control.getAttribute("aria-busy") === "true") return false;
  control.setAttribute("aria-busy", "true");
  say(place, "working", working);
  try {
    const result = (await work()) ?? [];
    say(place, "done", ...(typeof result === "string" ? prose(result) : result));
    return true;
  } catch (error) {
    if (!(error instanceof Refusal)) reportError(error);
    say(place, "failed", ...prose(error instanceof Refusal ? error.message : "This page failed. Reload it and try again."));
    if (error instanceof Refusal && error.status === 401) place.append(" ", make("a", { href: signInAddress() }, "Sign in"));
    return false;
  } finally {
    control.removeAttribute("aria-busy");
  }
}

function signInAddress() {
  return `/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`;
}

/** @param {HTMLElement} control */
function placeAfter(control) {
  const next = control.nextElementSibling;
  if (next instanceof HTMLElement && next.matches(".said")) return next;
  const place = make("span", { class: "said", role: "status" });
  control.after(place);
  return place;
}

/**
 * An answer can come between the two clicks of a double click, and move another button under the pointer. So within
 * `data-once`, only the first click of a series counts.
 */
export function startActions() {
  const dropRepeat = (/** @type {MouseEvent} */ event) => {
    if (event.detail < 2 || !around(event.target, "[data-once] button, button[data-once]")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  document.addEventListener("click", dropRepeat, { capture: true });

  // If the button has gone by then, the second press would take the focus from what has come in its place.
  let isOnButton = false;
  document.addEventListener("mousedown", (event) => {
    if (event.detail < 2) isOnButton = Boolean(around(event.target, "[data-once] button, button[data-once]"));
    else if (isOnButton) event.preventDefault();
  });
}
