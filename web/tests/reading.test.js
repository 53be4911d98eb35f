// Reading a diff: links to lines, marks, search, the tree, and what happens when a part fails to load.
import assert from "node:assert/strict";

import { card, lines, site } from "./support/browser.js";
import { assertOnScreen, file, seenAt, settled, wheel } from "./support/position.js";

const test = site((source) => {
  for (const n of [1, 2]) {
    const calls = (from, count) => Array.from({ length: count }, (_, index) => `use(${from + index},${n})`).join(",");
    source.publish("demo", `${n}.0.0`, {
      "a.js.map": JSON.stringify({ version: 3, sources: ["a.ts"], sourcesContent: [`needle(${n});\n`], mappings: "" }),
      "lib/a.js": lines(900, (line) => (line % 300 === 50 ? `needle${line}(${n});` : `line(${line});`)),
      "lib/deep/b.js": lines(60, (line) => `b${line}_${n}();`),
      "lib/deep/c.js": lines(60, (line) => `c${line}_${n}();`),
      "lib/spaces.js": `first(${n});\nsecond(${" ".repeat(n)});\n`,
      "dist/one.min.js": `${calls(0, 3000)},${n > 1 ? 'fetch("https://example.com/x"),' : ""}${calls(3000, 50)};`,
      "dist/two.min.js": `a(${n});b(${n + 2});c(${n + 4});`,
      "table.txt": `${n} ${"filler ".repeat(9000)}buried ${"filler ".repeat(2000)}\n`,
      "types/index.d.ts": `export type A = ${n};\n`,
    });
    const many = Array.from({ length: 150 }, (_, index) => [`f${100 + index}.js`, lines(30, (line) => `f${index}_${line}_${n}();`)]);
    source.publish("many", `${n}.0.0`, Object.fromEntries(many));
  }
});
const DIFF = "/npm/demo/1.0.0/2.0.0";
const MANY = "/npm/many/1.0.0/2.0.0";

async function open(page, path) {
  await page.goto(path);
  await settled(page);
}

test("a range that ends in expanded context, or on a later page, reopens whole", async (page) => {
  for (const [range, count] of [["R48-R70", 24], ["R351-R649", 299], ["R60-R600", 542]]) {
    await open(page, `${DIFF}#f:lib/a.js:${range}`);
    assert.equal(await page.locator("tr.target").count(), count);
    await assertOnScreen(page, "tr.target");
  }
});

test("two tabs keep each other's viewed marks", async (page) => {
  const other = await page.context().newPage();
  for (const tab of [page, other]) await open(tab, DIFF);
  await card(page, "lib/a.js").getByLabel("Viewed").check();
  await card(other, "lib/deep/b.js").getByLabel("Viewed").check();
  await page.waitForFunction(() => document.querySelectorAll(".file :checked").length === 2);
  await page.reload();
  await page.getByText("2 of 10 viewed").waitFor();
  await settled(page);
  assert.deepEqual(await page.locator(".file:has(:checked) h3").allInnerTexts(), ["lib/a.js", "lib/deep/b.js"]);
});

test("v passes over a file of which only a few pixels show", async (page) => {
  await open(page, `${DIFF}#f:lib/deep/b.js`);
  await wheel(page, await card(page, "lib/deep/b.js").evaluate((card) => card.getBoundingClientRect().bottom - 70));
  await page.keyboard.press("v");
  assert.deepEqual(await page.locator(".file:has(:checked) h3").allInnerTexts(), ["lib/deep/c.js"]);
});

test("a hit or an effect in a very long line lands on its code, opened", async (page) => {
  await open(page, DIFF);
  await page.keyboard.type("/BURIED\n");
  await assertOnScreen(page, ".target .found");
  assert.equal(await page.locator(".target .found").innerText(), "buried");
  const shared = page.url();
  await page.goto("about:blank");
  await open(page, shared);
  await assertOnScreen(page, ".target .found");

  await open(page, DIFF);
  await page.locator('#diff a[data-anchor*="one.min.js:R1"]').first().evaluate((link) => link.click());
  await assertOnScreen(page, ".target .found");
  assert.match(await page.locator(".target .found").innerText(), /fetch\("https:/);
});

test("search steps through source before maps, stays in reach, and survives Back", async (page) => {
  await open(page, DIFF);
  await page.keyboard.type("/needle\n");
  await page.getByText("1 of 8").waitFor();
  assert.match(await page.locator(".results a").last().innerText(), /^a\.js\.map/);
  for (const [press, count, text] of [["Enter", 2, "needle50(2)"], ["Enter", 3, "needle350(1)"], ["Shift+Enter", 2, "needle50(2)"]]) {
    await page.keyboard.press(press);
    await page.getByText(`${count} of 8`).waitFor();
    await assertOnScreen(page, "tr.target");
    assert.ok((await page.locator("tr.target").innerText()).includes(text));
  }
  await page.getByRole("button", { name: "Next match" }).click();
  await assertOnScreen(page, ".results [aria-current]");
  await page.goto("/");
  await page.goBack();
  await page.getByText("3 of 8").waitFor();
  await assertOnScreen(page, "tr.target");
  for (const key of ["/", "Escape"]) await page.keyboard.press(key);
  await page.locator("#hits").waitFor({ state: "hidden" });
  assert.equal(await page.locator(".results a").count(), 0);
});

test(
  "a failed load says so on screen, and the message goes when a retry works",
  async (page) => {
    const fail = (route) => route.fulfill({ status: 502, body: "" });
    await open(page, `${MANY}#f:f110.js`);
    await page.route(/fragment=1/, fail);
    await page.locator(".entries").getByText("f240.js").click();
    await page.getByRole("alert").first().waitFor();
    assert.ok(await seenAt(page, "[role=alert]"));
    await page.unroute(/fragment=1/);
    await page.getByRole("button", { name: "Try again" }).first().click();
    await assertOnScreen(page, `${file("f240.js")} tr`);
    assert.equal(await page.getByRole("alert").count(), 0);

    await open(page, `${DIFF}#f:lib/a.js`);
    const gap = card(page, "lib/a.js").getByText("46 unchanged lines");
    await page.route(/fragment=1/, fail);
    await gap.click();
    await assertOnScreen(page, "[role=alert]");
    await page.unroute(/fragment=1/);
    await gap.click();
    await page.getByText("line(10);").waitFor();
    assert.equal(await page.getByRole("alert").count(), 0);
  },
  { errorPages: true },
);

test("a jump that is still loading gives way to the reader's own scrolling", async (page) => {
  await open(page, `${MANY}#f:f110.js`);
  let release;
  const held = new Promise((resolve) => (release = resolve));
  await page.route(/path=f240/, (route) => held.then(() => route.continue()));
  await page.locator(".entries").getByText("f240.js").click();
  const before = await page.evaluate(() => scrollY);
  await page.mouse.move(900, 400);
  await page.mouse.wheel(0, 200);
  await page.waitForFunction((y) => scrollY > y, before);
  release();
  await assertOnScreen(page, `${file("f110.js")} h3`);
});

test("the filter takes patterns and stray blanks, says when nothing matches, and leads on by keyboard", async (page) => {
  await open(page, DIFF);
  await page.fill("#filter", "nothing");
  await page.getByText("No changed file matches “nothing”.").waitFor();
  await Promise.all([page.waitForEvent("load"), page.locator("[data-setting=layout]:not([aria-current])").evaluate((link) => link.click())]);
  await page.getByText("No changed file matches “nothing”.").waitFor();
  await page.fill("#filter", "*.d.ts");
  await page.keyboard.press("Enter");
  await assertOnScreen(page, `${file("types/index.d.ts")} tr`);
  await page.fill("#filter", "DEEP ");
  await page.keyboard.press("ArrowDown");
  await page.locator(".entries a:focus", { hasText: "b.js" }).waitFor();
  for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
  await assertOnScreen(page, `${file("lib/deep/c.js")} tr`);
});

test("lines are linked by keyboard", async (page) => {
  await open(page, `${DIFF}#f:lib/a.js`);
  for (const key of ["l", "ArrowDown", "Shift+ArrowDown", "Shift+ArrowDown"]) await page.keyboard.press(key);
  assert.equal(new URL(page.url()).hash, "#f:lib/a.js:R50-R52");
  assert.equal(await page.locator("tr.target").count(), 3);
  await page.goto(`${DIFF}#f:lib/a.js:R0`);
  await page.getByText("This file has no such line.").waitFor();
});

test("the tree has the cards' order and folders that close, and cards expand and count what they show", async (page) => {
  await open(page, `${DIFF}?whitespace=ignore`);
  const paths = await page.locator(".file").evaluateAll((cards) => cards.map((card) => card.dataset.path));
  assert.deepEqual(await page.locator(".entries li > a").evaluateAll((links) => links.map((link) => link.title)), paths);
  await page.locator('.entries a[title="lib/spaces.js"]', { hasText: "+1 −1" }).waitFor();
  await page.locator('.entries a[title="lib/deep/b.js"]').focus();
  for (const key of ["ArrowLeft", "ArrowLeft"]) await page.keyboard.press(key);
  assert.equal(await page.locator('.entries a[title="lib/deep/b.js"]').isVisible(), false);

  await card(page, "lib/a.js").getByRole("link", { name: "Expand all" }).click();
  await page.getByText("line(200);").waitFor();
  await page.locator('.entries a[title="dist/two.min.js"]').click();
  await card(page, "dist/two.min.js").locator("summary", { hasText: "+3 −3" }).waitFor();
  await card(page, "dist/two.min.js").getByText("Raw").click();
  await card(page, "dist/two.min.js").locator("summary", { hasText: "+1 −1" }).waitFor();
});

test(
  "on a phone the tools are one row above the code, and the tree is a tap away",
  async (page) => {
    await open(page, MANY);
    const [tools, first] = [await page.locator(".tools").boundingBox(), await page.locator(".file").first().boundingBox()];
    assert.ok(first.y - tools.y <= 56);
    await page.getByRole("button", { name: "Files", exact: true }).click();
    await page.locator(".entries").getByText("f230.js").click();
    for (const selector of [`${file("f230.js")} tr`, "#viewed-count", "#search"]) await assertOnScreen(page, selector);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  },
  { viewport: { width: 390, height: 760 } },
);
