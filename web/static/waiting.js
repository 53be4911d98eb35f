// Shows how a first comparison is going, and opens it when it is ready.
import { one, patiently } from "./dom.js";

const POLL_MS = 500;

/** @param {string} name */
function part(name) {
  const url = new URL(location.href);
  url.searchParams.set("part", name);
  url.searchParams.set("fragment", "1");
  return url;
}

export async function startWaiting() {
  const status = one("[role=status]", HTMLElement);
  const showStage = async () => {
    status.textContent = await (await fetch(part("stage"))).text();
  };
  // A stage that cannot be had is no loss: the wait below reports any real failure.
  const timer = setInterval(() => showStage().catch(() => {}), POLL_MS);
  try {
    const response = await patiently(part("ready"));
    if (response.ok) location.reload();
    else one("main", HTMLElement).innerHTML = await response.text();
  } catch {
    status.textContent = "The service cannot be reached. Reload the page to try again.";
  } finally {
    clearInterval(timer);
  }
}
