import assert from "node:assert/strict";

import { assertAccessible, card, publishDemo, site } from "./support/browser.js";

const test = site(publishDemo);
const DIFF = "/npm/demo/1.0.1/1.0.2";

test("the header says what deserves attention", async (page) => {
  await page.goto(DIFF);
  await page.locator("#diff").waitFor();
  assert.equal(await page.title(), "demo 1.0.1 → 1.0.2");
  for (const text of ["Needs review", "6 of 9 files to read", "Files changed (9)", "{old → new}/same.js"]) await page.getByText(text).waitFor();
  assert.equal(await page.locator(".facts a").getAttribute("href"), "/npm/other/1.0.0/2.0.0");
  await page.locator(".findings a").click();
  assert.match(await page.locator("tr.target").innerText(), /postinstall/);
  assert.match(await (await page.request.get(await page.getByText("Patch", { exact: true }).getAttribute("href"))).text(), /^diff --git/);
  assert.equal((await (await page.request.get(await page.getByText("JSON", { exact: true }).getAttribute("href"))).json()).outcome, "needs-review");
  await assertAccessible(page);
});

test("pickers, swap and neighbouring releases lead on, and back leads back", async (page) => {
  await page.goto(DIFF);
  for (const [text, path] of [["Swap", "1.0.2/1.0.1"], ["Previous release", "prev/1.0.1"], ["Next release", "1.0.2/1.0.3"]]) {
    await page.getByRole("link", { name: text }).click();
    await page.waitForURL(`/npm/demo/${path}`);
    await page.goBack();
  }
  await page.selectOption("[name=from]", "1.0.0");
  await page.getByRole("button", { name: "Compare" }).click();
  await page.waitForURL("/npm/demo/1.0.0/1.0.2");
});

test("the tree hides, filters, marks findings and opens folds", async (page) => {
  await page.goto(DIFF);
  assert.match(await page.locator(".entries a:has(.high)").innerText(), /1\.\s+package\.json\s+!\s+\+5\s+−2/);
  await page.locator(".fold", { hasText: "Only the version number changed" }).getByText("version.js").click();
  await card(page, "lib/version.js").locator("td.add mark").waitFor();
  await page.fill("#filter", "MIN");
  await page.waitForFunction(() => document.querySelectorAll(".entries a").length === 1);
  await page.getByText("hide", { exact: true }).click();
  assert.equal(await page.isVisible("#filter"), false);
  // The cards take the tree's room and the page keeps its place, which can move the word from under a click.
  await page.locator("#file-list > summary", { hasText: "show" }).press("Enter");
  await page.locator(".entries").getByText("a.min.js").waitFor();
});

test("a file has views, colours, marks, images and drawn invisibles, and nothing off screen", async (page) => {
  await page.goto(DIFF);
  const added = card(page, "lib/a.js").locator("td.c.add").first();
  assert.deepEqual(await Promise.all([".key", ".str", ".com", "mark"].map((it) => added.locator(it).innerText())), ["const", '"text"', "// note", "2"]);
  assert.equal(await card(page, "lib/moved.js").locator("td.c.moved").count(), 8);
  assert.equal(await card(page, "lib/odd.txt").locator(".odd").innerText(), "U+200B");
  const minified = card(page, "dist/a.min.js");
  assert.equal((await minified.locator("td.c.add").innerText()).trim(), "other(2);");
  await minified.getByText("Raw").click();
  await minified.locator("td.c.add", { hasText: "run(b);other(2)" }).waitFor();
  await card(page, "logo.svg").scrollIntoViewIfNeeded();
  await page.waitForFunction(() => [...document.querySelectorAll(".images img")].map((it) => it.naturalWidth).join() === "10,20");
  for (const width of [1280, 360]) {
    await page.setViewportSize({ width, height: 700 });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
  }
});

test("context and the cut parts of long lines expand", async (page) => {
  await page.goto(DIFF);
  const file = card(page, "lib/a.js");
  await file.getByText("96 unchanged lines").click();
  await file.getByText("line(57);").waitFor();
  await file.getByRole("button", { name: "Show the next 40 lines" }).click();
  await file.getByText("3 unchanged lines", { exact: true }).waitFor();
  assert.deepEqual(await file.locator("tr", { hasText: "line(143);" }).locator(".n").allInnerTexts(), ["143", "143"]);
  await card(page, "lib/odd.txt").locator(".add .cut").click();
  await card(page, "lib/odd.txt").locator("td.c.add", { hasText: "999 1000 1001" }).waitFor();
});

test("lines and ranges have permalinks, and back returns to the last one", async (page) => {
  await page.goto(DIFF);
  const number = (line) => card(page, "lib/a.js").locator("td.R").getByText(line, { exact: true });
  const highlights = (count) => page.waitForFunction((it) => document.querySelectorAll("tr.target").length === it, count);
  await number("100").click();
  await number("102").click({ modifiers: ["Shift"] });
  await page.waitForURL(/#f:lib\/a\.js:R100-R102$/);
  await page.reload();
  await highlights(3);
  await page.goBack();
  await highlights(1);
  await page.goto(`${DIFF}#f:lib/a.js:R7`);
  await page.locator("tr.target", { hasText: "line(7);" }).waitFor();
});

test("settings and viewed marks are remembered", async (page) => {
  await page.goto(DIFF);
  await card(page, "package.json").getByLabel("Viewed").check();
  await page.click("#theme");
  await page.click("#theme");
  for (const name of ["Split", "Ignore whitespace"]) await Promise.all([page.waitForEvent("load"), page.getByRole("link", { name }).click()]);
  await page.goto(DIFF);
  assert.deepEqual(await card(page, "lib/a.js").locator(".split tr:has(.del):has(.add) .n").allInnerTexts(), ["100", "100"]);
  assert.equal(await card(page, "package.json").getByLabel("Viewed").isChecked(), true);
  assert.equal(await card(page, "package.json").locator(".body").isVisible(), false);
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(17, 20, 24)");
  await assertAccessible(page);
});

test("the keyboard moves, marks, searches and explains itself", async (page) => {
  await page.goto(DIFF);
  const current = () => page.locator(".file.current").getAttribute("data-path");
  for (const key of "jjjk") await page.keyboard.press(key);
  assert.equal(await current(), "lib/a.js");
  for (const key of "nnn") await page.keyboard.press(key);
  assert.notEqual(await current(), "lib/a.js");
  await page.keyboard.press("v");
  await page.getByText("1 of 9 viewed").waitFor();
  await page.keyboard.press("?");
  await page.getByRole("dialog").getByText("Next and previous change").waitFor();
  await page.keyboard.press("Escape");
  await page.keyboard.type("/OTHER(2\n");
  await page.locator(".results a").click();
  await card(page, "dist/a.min.js").locator("tr.target", { hasText: "other(2);" }).waitFor();
});

test(
  "it can be read without scripts",
  async (page) => {
    await page.goto(DIFF);
    await card(page, "lib/a.js").getByText("line(99);").waitFor();
    assert.equal(await page.isVisible("#filter"), false);
    await card(page, "dist/a.min.js").getByText("Raw").click();
    await page.getByText("run(b);other(2)").waitFor();
    await page.locator(".findings a").click();
    assert.match(await page.locator("tr.target").innerText(), /postinstall/);
    await page.getByRole("searchbox", { name: "Search all changed lines" }).fill("moved");
    await page.keyboard.press("Enter");
    await page.getByText("1 file with “moved”").waitFor();
  },
  { javaScriptEnabled: false },
);
