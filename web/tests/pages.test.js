import assert from "node:assert/strict";

import { assertAccessible, publishDemo, site } from "./support/browser.js";

const test = site((source) => {
  publishDemo(source);
  source.upload("snake", "snake-1.0.tar.gz", { "m.py": "one\n" }, "broken");
  source.upload("snake", "snake-2.0.tar.gz", { "m.py": "two\n" });
  source.upload("snake", "snake-2.0.tgz", { "m.py": "other\n" });
});

test("the start page leads to a package, any two versions, and a release's files", async (page) => {
  await page.goto("/");
  await assertAccessible(page);
  await page.getByLabel("Registry").selectOption("npm");
  await page.getByLabel("Package").fill("demo");
  await page.keyboard.press("Enter");
  for (const text of ["latest", "too old", "2024-05-06"]) await page.getByText(text).first().waitFor();
  await assertAccessible(page);
  await page.getByLabel("From 1.0.0").check();
  await page.getByLabel("To 1.0.2").check();
  await page.getByRole("button", { name: "Compare" }).click();
  await page.waitForURL("/npm/demo/1.0.0/1.0.2");
  for (const name of ["Browse files", "lib/", "version.js"]) await page.getByRole("link", { name, exact: true }).click();
  await page.getByText('export default "1.0.2";').waitFor();
  await assertAccessible(page);
});

test("a Python release shows yanks and lets another file be picked", async (page) => {
  await page.goto("/pypi/snake");
  await page.locator("tr", { hasText: "1.0 yanked broken" }).waitFor();
  await page.getByRole("button", { name: "Compare" }).click();
  await page.getByText("Not examined").click();
  await page.getByText("snake-2.0.tgz").waitFor();
  await page.getByLabel("File to compare to").selectOption("sdist.tgz");
  await page.locator("td.add", { hasText: "other" }).waitFor();
});

test(
  "an error page offers the next step",
  async (page) => {
    assert.equal((await page.goto("/npm/demo/1.0.9/1.0.2")).status(), 404);
    await assertAccessible(page);
    await page.getByText("Compare 1.0.1 with 1.0.2").click();
    await page.getByText("Files changed").waitFor();
    await page.goto("/npm/snake");
    await page.getByText("Look for snake on PyPI").click();
    await page.getByText("2 versions").waitFor();
  },
  { errorPages: true },
);
