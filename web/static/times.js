// Shows times as "5 minutes ago", or as the reader's own date.
import { all } from "./dom.js";

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;
const REFRESH_MS = 20_000;

const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

/** @param {Date} time */
function describe(time) {
  const ahead = time.getTime() - Date.now();
  const distance = Math.abs(ahead);
  if (distance < MINUTE_MS) return ahead > 0 ? "in under a minute" : "just now";
  if (distance < HOUR_MS) return relative.format(Math.round(ahead / MINUTE_MS), "minute");
  if (distance < DAY_MS) return relative.format(Math.round(ahead / HOUR_MS), "hour");
  if (distance < 7 * DAY_MS) return relative.format(Math.round(ahead / DAY_MS), "day");
  return time.toLocaleDateString(undefined, { dateStyle: "medium" });
}

/**
 * Call it on whatever was loaded after the page.
 * @param {ParentNode} [within]
 */
export function showTimes(within = document) {
  for (const element of all("time[datetime*=T]", within)) {
    const time = new Date(element.getAttribute("datetime") ?? "");
    element.textContent = describe(time);
    element.title ||= time.toLocaleString();
  }
}

export function startTimes() {
  showTimes();
  setInterval(showTimes, REFRESH_MS);
}
