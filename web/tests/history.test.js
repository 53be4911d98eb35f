import assert from "node:assert/strict";

import { assertAccessible, card, site } from "./support/browser.js";

const test = site((source) => {
  for (let minor = 0; minor < 130; minor += 1) {
    const code = `start();\n${minor >= 3 ? "brought();\n" : ""}${minor < 7 ? "dropped();\n" : ""}end();\n`;
    source.publish("demo", `1.${minor}.0`, { "lib/a.js": code }, minor >= 128 ? { scripts: { postinstall: "node x" } } : {});
  }
});

const row = (page, version) => page.locator(`tr[data-version="${version}"]`);

test("the details of the releases in view load, and the chart marks a new hook", async (page, source) => {
  await page.goto("/npm/demo");
  await row(page, "1.128.0").getByText("the postinstall hook is added").waitFor();
  await row(page, "1.125.0").getByText("No findings").waitFor();
  assert.match(await page.locator("#chart circle.finding").textContent(), /^1\.128\.0/);
  await assertAccessible(page);
  assert.ok(!source.asked.has("/demo/-/1.60.0.tgz"));
  await row(page, "1.60.0").scrollIntoViewIfNeeded();
  await row(page, "1.60.0").getByText("No findings").waitFor();
});

test("a search goes back only as far as it is asked to", async (page) => {
  await page.goto("/npm/demo?until=1.56.0");
  await page.getByLabel("Text added or removed").fill("brought");
  await page.keyboard.press("Enter");
  await page.getByText("0 of the 50 releases looked at").waitFor();
  await page.getByRole("button", { name: "Look further back" }).click();
  await page.getByText("1 of the 57 releases looked at").waitFor();
  assert.deepEqual(await page.locator("tbody tr:visible .version").allTextContents(), ["1.3.0"]);
});

for (const viewport of [{ width: 1280, height: 800 }, { width: 390, height: 800 }]) {
  test(
    `two clicks lead from a line to the release that brought it, ${viewport.width} px wide`,
    async (page) => {
      for (const [cell, text, address] of [["td.R.add", "brought", "1.2.0/1.3.0"], ["td.L.del", "dropped", "1.6.0/1.7.0"]]) {
        await page.goto("/npm/demo/1.0.0/1.9.0");
        await card(page, "lib/a.js").locator(cell).click();
        await page.getByRole("link", { name: /^Which release/ }).click();
        await page.locator("tr.target", { hasText: `${text}();` }).waitFor();
        assert.equal(new URL(page.url()).pathname, `/npm/demo/${address}`);
      }
      await page.getByText("1.7.0 is release 7 of 9 in 1.0.0 → 1.9.0").waitFor();
    },
    { viewport },
  );
}

test(
  "without scripts, a span is stepped through and a file's history is opened",
  async (page) => {
    const follow = (name) => page.getByRole("link", { name }).click();
    await page.goto("/npm/demo/1.1.0/1.3.0");
    await follow("Step through them");
    await follow("Later →");
    await page.getByRole("heading", { name: "demo 1.2.0 → 1.3.0" }).waitFor();
    assert.equal(await page.getByRole("link", { name: "Later →" }).count(), 0);
    await card(page, "lib/a.js").locator(".menu summary").click();
    await follow("History of this file");
    await page.getByRole("button", { name: "Find" }).click();
    await row(page, "1.3.0").getByRole("link", { name: "lib/a.js" }).waitFor();
    await row(page, "1.2.0").getByText("Does not change it").waitFor();
  },
  { javaScriptEnabled: false },
);
