// Makes `#L12` and `#L12-L20` land in a release's file, whichever page or view has the line.
import { all, make, onClick, one } from "./dom.js";

/** @returns {{ first: number, last: number } | undefined} */
function linkedLines() {
  const [, start, end = start] = /^#L(\d+)(?:-L?(\d+))?$/.exec(location.hash) ?? [];
  return start ? { first: Math.min(Number(start), Number(end)), last: Math.max(Number(start), Number(end)) } : undefined;
}

/**
 * @param {string | undefined} view
 * @param {number} line
 */
function open(view, line) {
  const url = new URL(location.href);
  for (const name of ["cursor", "column", "at", "text"]) url.searchParams.delete(name);
  url.searchParams.set("line", String(line));
  if (view) url.searchParams.set("view", view);
  location.replace(url);
}

/** @param {{ first: number, last: number }} lines */
function mark({ first, last }) {
  for (const row of all("#listing tr")) {
    const number = Number(row.id.slice(1));
    row.classList.toggle("target", first <= number && number <= last);
  }
}

function land() {
  const lines = linkedLines();
  if (!lines) return;
  const listing = one("#listing", HTMLElement);
  const total = Number(listing.dataset.lines);
  const row = document.getElementById(`L${lines.first}`);
  document.getElementById("no-line")?.remove();
  mark(lines);
  if (row) {
    row.scrollIntoView();
  } else if (lines.first < 1 || lines.first > total) {
    const remark = make("p", { class: "remark", id: "no-line", role: "alert" }, `There is no line ${lines.first}. The last is ${total}.`);
    listing.before(remark);
    remark.scrollIntoView({ block: "center" });
  } else if (new URL(location.href).searchParams.get("line") !== String(lines.first)) {
    open(undefined, lines.first);
  }
}

export function startListing() {
  const { view, rawLines } = one("#go-to-line", HTMLElement).dataset;
  const url = new URL(location.href);
  // A link that names no view means the file's own lines, so one to the readable view must name it.
  if (view === "pretty" && !url.searchParams.has("view")) {
    const lines = linkedLines();
    if (lines && lines.first <= Number(rawLines)) return open("raw", lines.first);
    url.searchParams.set("view", view);
    history.replaceState(null, "", url);
  }
  onClick("#listing .n a", (link, event) => {
    const line = Number(link.textContent);
    const other = (event.shiftKey && linkedLines()?.first) || line;
    const [first, last] = [Math.min(line, other), Math.max(line, other)];
    history.replaceState(null, "", first === last ? `#L${first}` : `#L${first}-L${last}`);
    mark({ first, last });
  });
  addEventListener("hashchange", land);
  land();
}
