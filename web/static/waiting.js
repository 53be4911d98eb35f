// Shows how a slow first request is going, and opens its page when it is ready.
import { one } from "./dom.js";

const POLL_MS = 500;
const RETRY_MS = 2000;

/** @param {string} name */
function part(name) {
  const url = new URL(location.href);
  url.searchParams.set("part", name);
  url.searchParams.set("fragment", "1");
  return url;
}

/**
 * Waits for the work to end, through any loss of the connection.
 * @param {HTMLElement} status
 * @returns {Promise<string | undefined>} The error page, if the work failed.
 */
async function outcome(status) {
  for (;;) {
    try {
      const response = await fetch(part("ready"));
      if (response.ok) return undefined;
      if (response.headers.has("x-shipdiff-working")) continue;
      const html = await response.text();
      if (new DOMParser().parseFromString(html, "text/html").querySelector(".failure")) return html;
      // A proxy's error says nothing of the work, but the reload of a refused page says what to do.
      if (response.status < 500 && response.status !== 429) return undefined;
    } catch {
      // It is said below.
    }
    status.textContent = "The service cannot be reached. Trying again…";
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

export async function startWaiting() {
  const status = one("#waiting [role=status]", HTMLElement);
  const showStage = async () => {
    const response = await fetch(part("stage"));
    if (response.ok) status.textContent = await response.text();
  };
  // A stage that cannot be had is no loss: the wait below reports any real failure.
  const timer = setInterval(() => showStage().catch(() => {}), POLL_MS);
  const failure = await outcome(status);
  clearInterval(timer);
  if (failure) {
    one("main", HTMLElement).innerHTML = failure;
    document.title = one("h1", HTMLElement).textContent;
    // The error has a box of its own.
    document.querySelector(".site [role=search]")?.remove();
    return;
  }
  // Tells the service to finish this page, even if the registry is slow again.
  document.cookie = `shipdiff-ready=${location.pathname}; path=/; max-age=5; samesite=lax`;
  location.reload();
}
