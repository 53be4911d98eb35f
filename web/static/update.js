// An update's page works without this. It only keeps the page current, and adds keys.
import { all, around, one } from "./dom.js";

const POLL_MS = 700;

export async function startUpdateProgress() {
  const { id } = one("#update-progress", HTMLElement).dataset;
  const [bar, status] = [one("progress", HTMLProgressElement), one("[role=status]", HTMLElement)];
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    try {
      const response = await fetch(`/api/v1/updates/${id}`);
      if (response.status >= 500 || response.status === 429) throw new Error(response.statusText);
      /** @type {{ status: string, progress: { done: number, total: number } } | undefined} */
      const update = response.ok ? await response.json() : undefined;
      if (update?.status !== "reviewing") return location.reload();
      bar.value = update.progress.done;
      status.textContent = `${update.progress.done} of ${update.progress.total} reviewed`;
    } catch {
      status.textContent = "The service cannot be reached. The review goes on when it is back.";
    }
  }
}

/** Keeps the policy lines that are shown the same as the download. */
function showReason() {
  const reason = JSON.stringify(one("#policy [name=reason]", HTMLInputElement).value.trim() || "…");
  for (const line of all("#policy pre span")) if (line.textContent?.startsWith("reason = ")) line.textContent = `reason = ${reason}`;
}

export function startUpdate() {
  // Back may bring the page back from memory, with the ticks that it had.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  document.querySelector("#policy [name=reason]")?.addEventListener("input", showReason);
  document.addEventListener("keydown", (event) => {
    // A key that is held down must not tick off packages unseen.
    if (around(event.target, "input") || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    all("[data-key]").find((control) => control.dataset.key === event.key)?.click();
  });
}
