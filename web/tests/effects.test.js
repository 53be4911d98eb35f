import assert from "node:assert/strict";

import { assertAccessible, lines, site } from "./support/browser.js";

const test = site((source) => {
  const filler = (number) => lines(300, (line) => `step(${line}, ${number});`);
  source.publish("demo", "1.0.0", { "a.js": filler(1), "b.js": `f = (url) => fetch(url);\n${filler(1)}` });
  source.publish("demo", "2.0.0", {
    "a.js": filler(2),
    "b.js": `f = (url) => fetch(url);\n${filler(2)}g = () => fetch(atob("aHR0cHM6Ly9leGFtcGxlLmNvbS88Yj4="));\n`,
  });
});

test("an effect shows its code and what was decoded, and jumps to its line", async (page) => {
  await page.goto("/npm/demo/1.0.0/2.0.0");
  await page.getByRole("heading", { name: "New effects" }).click();
  const effect = page.locator("#effects li", { hasText: "network" });
  assert.deepEqual(await effect.locator(".quoted").allInnerTexts(), ['g = () => fetch(atob("aHR0cHM6Ly9leGFtcGxlLmNvbS88Yj4="));', "https://example.com/<b>"]);
  await assertAccessible(page);
  await effect.getByRole("link", { name: "b.js:302" }).click();
  const row = page.locator("tr.target", { hasText: "atob" });
  await row.waitFor();
  await page.waitForLoadState("networkidle");
  assert.ok(await row.evaluate((element) => element.getBoundingClientRect().top >= 0 && element.getBoundingClientRect().bottom <= innerHeight));
});
