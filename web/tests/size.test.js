import assert from "node:assert/strict";

import { card, lines, site } from "./support/browser.js";

const test = site((source) => {
  for (const version of [1, 2]) {
    const files = Array.from({ length: 450 }, (_, index) => [`f${1000 + index}.js`, `file${index}(${version});\n`]);
    source.publish("many", `${version}.0.0`, Object.fromEntries(files));
  }
  source.publish("long", "1.0.0", { "a.js": lines(3000, (line) => `line(${line});`) });
  source.publish("slow", "1.0.0", {});
});
const DIFF = "/npm/many/1.0.0/2.0.0";

test("files load as they near the viewport, and so does the tree", async (page) => {
  await page.goto(DIFF);
  assert.equal(await card(page, "f1120.js").count(), 0);
  await page.getByText("More files").scrollIntoViewIfNeeded();
  await card(page, "f1120.js").scrollIntoViewIfNeeded();
  await card(page, "f1120.js").getByText("file120(2);").waitFor();
  await page.getByText("250 more").evaluate((more) => more.scrollIntoView({ block: "nearest" }));
  await page.locator(".entries").getByText("f1399.js").click();
  await card(page, "f1399.js").getByText("file399(2);").waitFor();
});

test("permalinks and search reach files that are not loaded", async (page) => {
  await page.goto(`${DIFF}#f:f1440.js:L1`);
  await page.locator("tr.target", { hasText: "file440(1);" }).waitFor();
  await page.getByRole("searchbox", { name: "Search all changed lines" }).fill("file333(2");
  await page.keyboard.press("Enter");
  await page.locator(".results a").click();
  await page.locator("tr.target", { hasText: "file333(2);" }).waitFor();
});

test("a large file comes in pages, and a link goes straight to a late one", async (page) => {
  await page.goto("/npm/long/none/1.0.0");
  assert.equal(await page.getByText("line(500);").count(), 0);
  await page.getByText("Show more of this file").click();
  await page.getByText("line(500);").waitFor();
  await page.goto("/npm/long/none/1.0.0#f:a.js:R2900-R2901");
  await page.locator("tr.target", { hasText: "line(2901);" }).waitFor();
});

test("a first comparison shows its progress and then opens", async (page, source) => {
  let release;
  source.held.set("/slow/-/1.0.0.tgz", new Promise((resolve) => (release = resolve)));
  await page.goto("/npm/slow/none/1.0.0");
  await page.getByRole("progressbar").waitFor();
  release();
  await page.getByText("Files changed (1)").waitFor();
});
