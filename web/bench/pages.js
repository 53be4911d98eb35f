// The diff page of large cached comparisons, in headless Chromium.
import { launch } from "../tests/support/browser.js";
import { serveCorpus } from "./corpus-service.js";
import { table } from "./measure.js";

const SCROLL_STEPS = 80;

const { source, paths, start } = await serveCorpus(["typescript", "next", "@mui/icons-material"]);
const [service, browser, rows] = [await start(), await launch(), []];
for (const [name, path] of Object.entries(paths)) {
  const html = await (await fetch(service.url + path)).arrayBuffer();
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const started = performance.now();
  await page.goto(service.url + path, { waitUntil: "commit" });
  await page.locator(".hunk[open] .code").first().waitFor();
  const firstHunk = performance.now() - started;
  await page.waitForLoadState();
  await page.evaluate(() => {
    window.longest = 0;
    new PerformanceObserver((tasks) => (window.longest = Math.max(window.longest, ...tasks.getEntries().map((it) => it.duration)))).observe({ type: "longtask" });
  });
  await page.mouse.move(900, 600);
  for (let step = 0; step < SCROLL_STEPS; step += 1) {
    await page.mouse.wheel(0, 1500);
    await page.waitForTimeout(50);
  }
  rows.push([name, html.byteLength / 1000, firstHunk, (await page.evaluate(() => window.longest)) || "under 50"]);
  await page.close();
}
table(["Page", "first HTML KB", "first hunk ms", "longest task while scrolling, ms"], rows);
await browser.close();
service.stop();
source.stop();
