import assert from "node:assert/strict";

import { assertAccessible, lines, site } from "./support/browser.js";

const test = site((source) => {
  for (let minor = 0; minor < 410; minor += 1) source.publish("many", `1.${minor}.0`, {});
  for (const number of [1, 2]) source.publish("many", `2.0.0-rc.${number}`, {});
  source.publish("many", "2.0.0", {});
  source.publish("files", "1.0.0", {
    "long.js": lines(6000, (line) => `line(${line});`),
    "a.min.js": `${lines(4000, (line) => `call${line}(1,2);`).replaceAll("\n", "")}\n`,
    "empty.js": "",
  });
  source.upload("snake", "snake-1.0.tar.gz", { "setup.py": "" });
  source.upload("snake", "snake-1.0-py3-none-any.whl", { "snake.py": "", "snake-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\n" });
});

const press = (page, name) => page.getByRole("button", { name }).click();
const row = (page, version) => page.getByLabel(`From ${version}`, { exact: true });

async function assertOnScreen(page, locator) {
  await locator.waitFor();
  const { y, height } = await locator.boundingBox();
  assert.ok(y >= 0 && y + height <= page.viewportSize().height, `${locator} is at ${y}`);
}

for (const javaScriptEnabled of [true, false]) {
  test(
    `the version list filters, hides prereleases and keeps the picks, ${javaScriptEnabled ? "with" : "without"} scripts`,
    async (page) => {
      const apply = () => javaScriptEnabled || press(page, "Apply");
      await page.goto("/npm/many");
      await page.getByRole("button", { name: "Compare 1.409.0 → 2.0.0" }).waitFor();
      assert.equal(await row(page, "2.0.0-rc.1").count(), 0);
      await row(page, "1.300.0").check();
      await page.getByRole("button", { name: javaScriptEnabled ? "Compare 1.300.0 → 2.0.0" : "Compare the chosen two" }).waitFor();
      await press(page, "Show all 411 versions");
      await row(page, "1.0.0").scrollIntoViewIfNeeded();
      assert.ok(await row(page, "1.300.0").isChecked());
      await assertOnScreen(page, page.locator("th", { hasText: "Published" }));
      await assertOnScreen(page, page.getByRole("button", { name: "Compare 1.300.0 → 2.0.0" }));

      await page.getByLabel("Filter versions").fill("rc");
      await apply();
      await page.getByText("No stable version matches").waitFor();
      await press(page, "Show 2 matching prereleases");
      await page.getByLabel("To 2.0.0-rc.1").check();
      assert.equal(await page.locator("tbody tr").count(), 2);
      if (javaScriptEnabled) await assertAccessible(page);
      await apply();
      await press(page, "Compare 1.300.0 → 2.0.0-rc.1");
      await page.waitForURL("/npm/many/1.300.0/2.0.0-rc.1");
      await page.goBack();
      await page.getByRole("button", { name: "Compare 1.300.0 → 2.0.0-rc.1" }).waitFor();
    },
    { javaScriptEnabled },
  );
}

test("a link to a line of a release's file lands on it", async (page) => {
  await page.goto("/npm/files/-/1.0.0?path=long.js#L5000");
  await assertOnScreen(page, page.locator("tr.target", { hasText: "line(5000);" }));
  await page.locator("#L5002 a").click();
  await page.locator("#L5004 a").click({ modifiers: ["Shift"] });
  await page.reload();
  await assertOnScreen(page, page.locator("tr.target", { hasText: "line(5004);" }));
  assert.equal(await page.locator("tr.target").count(), 3);
  await page.evaluate(() => (location.hash = "#L7"));
  await assertOnScreen(page, page.locator("tr.target", { hasText: "line(7);" }));
  await page.evaluate(() => (location.hash = "#L7000"));
  await assertOnScreen(page, page.getByText("There is no line 7000"));
});

test(
  "a minified file is readable, and whole, without scripts",
  async (page) => {
    await page.goto("/npm/files/-/1.0.0?path=a.min.js");
    await page.locator("#L2", { hasText: /^2call2\(1, ?2\);$/ }).waitFor();
    await page.getByLabel("Go to line").fill("2900");
    await page.keyboard.press("Enter");
    await assertOnScreen(page, page.locator("tr.target", { hasText: "call2900(" }));
    await page.getByRole("link", { name: "Raw" }).click();
    await page.locator("#L1", { hasText: "call1000(1,2);" }).waitFor();
    await page.getByRole("link", { name: "Next page" }).click();
    await page.locator("#L1", { hasText: "call4000(1,2);" }).waitFor();
  },
  { javaScriptEnabled: false },
);

test("a release links to its other files, and says that a file is empty", async (page) => {
  await page.goto("/pypi/snake/-/1.0");
  await page.getByRole("link", { name: "snake-1.0.tar.gz" }).click();
  await assertAccessible(page);
  await page.getByRole("link", { name: "setup.py" }).click();
  await page.getByText("This file is empty.").waitFor();
});
