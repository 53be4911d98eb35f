import assert from "node:assert/strict";
import { assertAccessible, lines, site } from "./support/browser.js";

const test = site((source) => {
  source.publish("typed", "1.0.0", { "index.d.ts": "export function get(url: string, proxies?: string[]): void;\nexport const old: 1;\n" });
  source.publish("typed", "1.1.0", {
    "index.d.ts": 'export function get(url: "<img src=x>"): void;\n/** @deprecated Use `get`. */\nexport const old: 1;\nexport const fresh: 1;\n',
    "CHANGELOG.md": "## 1.1.0\n- No more proxies\n## 1.0.0\n- The start\n",
  });
  source.publish("many", "1.0.0", { "index.d.ts": lines(1000, (n) => `export const name${n}: 1;`) });
  source.publish("many", "2.0.0", { "index.d.ts": "export {};\n" });
});

test("the API tab lists what breaks first, marks the changed words and leads to the line", async (page) => {
  await page.goto("/npm/typed/1.0.0/1.1.0");
  await page.getByRole("navigation", { name: "Views of this comparison" }).getByRole("link", { name: "API" }).click();
  await page.getByRole("heading", { name: "1 breaking change in a minor release" }).waitFor();
  const headings = await page.locator(".api > h2").allInnerTexts();
  assert.deepEqual(headings, ["Breaking 1", "Deprecated 1", "Added 1"]);
  assert.match((await page.locator(".signature.del mark").allInnerTexts()).join(""), /proxies/);
  assert.equal(await page.locator(".api img").count(), 0);
  await assertAccessible(page);
  await page.getByRole("link", { name: "index.d.ts:1" }).click();
  await page.locator("tr.target", { hasText: "<img src=x>" }).waitFor();
  await page.getByRole("link", { name: "Release notes" }).click();
  assert.match(await page.locator(".notes").innerText(), /^1\.1\.0\s+No more proxies\s*$/);
});

test(
  "a thousand changes come in pages, and are filtered without scripts",
  async (page) => {
    await page.goto("/npm/many/1.0.0/2.0.0/api");
    assert.equal(await page.locator(".module li").count(), 150);
    await page.getByRole("link", { name: "The next of 850 more" }).click();
    await page.getByRole("link", { name: "The next of 700 more" }).waitFor();
    await page.getByRole("searchbox", { name: "Filter by name" }).fill("name999");
    await page.getByRole("button", { name: "Filter" }).click();
    await page.getByRole("link", { name: "Show all" }).waitFor();
    assert.equal(await page.locator(".module li").count(), 1);
  },
  { javaScriptEnabled: false },
);
