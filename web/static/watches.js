// The controls of the watches page. Each names a request to the API, which is sent with the admin token.
import { around, onClick, one } from "./dom.js";

/**
 * @param {HTMLFormElement} form
 * @returns {object}
 */
function bodyOf(form) {
  const { text, schedule, min_severity, kind, url, secret } = Object.fromEntries(new FormData(form));
  return { text, schedule, min_severity: min_severity || null, notify: url ? [{ kind, url, secret: secret || null }] : undefined };
}

/**
 * @param {{ detail?: string, added?: number, packages?: number, generated_secrets?: string[],
 *   results?: { kind: string, error: string | null }[] }} answer
 * @returns {string}
 */
function describe({ detail, added, packages, generated_secrets = [], results }) {
  const tests = results && (results.map((it) => `Test of ${it.kind}: ${it.error ?? "delivered"}.`).join(" ") || "This watch has no receiver.");
  const secrets = generated_secrets.map((it) => ` Webhook secret, shown only now: ${it}`).join("");
  return (detail ?? tests ?? (packages ? `Added ${added} of ${packages}.` : "Done.")) + secrets;
}

/**
 * @param {HTMLElement} control
 * @param {object} body
 */
async function send(control, body) {
  const { method, path } = control.dataset;
  const answer = one("#answer", HTMLElement);
  try {
    const headers = { authorization: `Bearer ${one("#admin-token", HTMLInputElement).value}`, "content-type": "application/json" };
    const response = await fetch(`/api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    const words = describe(response.status === 204 ? {} : await response.json());
    if (response.ok) {
      const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
      one("#state", HTMLElement).replaceWith(one("#state", HTMLElement, page));
      if (control instanceof HTMLFormElement) control.reset();
    }
    answer.textContent = words;
  } catch (error) {
    answer.textContent = `The request failed: ${error}`;
  }
  answer.hidden = false;
  answer.scrollIntoView({ block: "nearest" });
}

export function startWatches() {
  onClick("button[data-path]", (button) => send(button, { paused: button.dataset.paused && button.dataset.paused === "true" }));
  document.addEventListener("submit", (event) => {
    const form = around(event.target, "form[data-path], #sign-in");
    if (!(form instanceof HTMLFormElement)) return;
    event.preventDefault();
    if (form.dataset.path) void send(form, bodyOf(form));
  });
}
