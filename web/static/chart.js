// Draws the size of the releases whose details have arrived, over time.
import { all, around, one } from "./dom.js";

const MARGIN = 8;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** The oldest first. Without the time of each, they stand at even steps. */
function releases() {
  const found = all(".details[data-size]").reverse().map((details) => {
    const { version = "", published = "" } = around(details, "tr")?.dataset ?? {};
    const { size, label = "", mark = "" } = details.dataset;
    return { version, time: Date.parse(published), size: Number(size), label, mark };
  });
  const hasTimes = found.every(({ time }) => time) && new Set(found.map(({ time }) => time)).size > 1;
  return hasTimes ? found.sort((a, b) => a.time - b.time) : found.map((release, time) => ({ ...release, time }));
}

export function drawChart() {
  const [svg, points] = [one("#chart svg", SVGSVGElement), releases()];
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last) return svg.replaceChildren();
  const { width, height } = svg.getBoundingClientRect();
  const largest = points.reduce((a, b) => (b.size > a.size ? b : a));
  const placed = points.map((point) => ({
    ...point,
    cx: MARGIN + ((point.time - first.time) / (last.time - first.time || 1)) * (width - 2 * MARGIN),
    cy: height - MARGIN - (point.size / (largest.size || 1)) * (height - 2 * MARGIN),
  }));
  const line = placed.map(({ cx, cy }) => `${cx},${cy}`).join(" ");
  const floor = `${placed.at(-1)?.cx},${height - MARGIN} ${MARGIN},${height - MARGIN}`;
  // The marked ones are drawn last, so that no other covers them.
  const dots = placed
    .sort((a, b) => a.mark.length - b.mark.length)
    .map(({ cx, cy, mark, version, label }) => shape("circle", { cx, cy, r: mark ? 4.5 : 2.5, class: mark }, shape("title", {}, `${version}: ${label}`)));
  svg.replaceChildren(shape("polygon", { points: `${line} ${floor}` }), shape("polyline", { points: line }), ...dots);
  one("#chart .extent", HTMLElement).textContent = `Size from ${first.version} (${first.label}) to ${last.version} (${last.label})`;
}
