import assert from "node:assert/strict";

import { assertAccessible, card, lines, site } from "./support/browser.js";

const test = site((source) => {
  for (const n of [1, 2]) {
    source.publish("demo", `${n}.0.0`, {
      "README.md": `# Title\nprose${n}\n`,
      "lib/a.js": `run(${n});\n${lines(20, (line) => `line(${line});`)}// wording${n}\nlast();\n`,
    });
  }
});
const DIFF = "/npm/demo/1.0.0/2.0.0";

test("code comes first, and what is set aside is collapsed and last", async (page) => {
  await page.goto(DIFF);
  await page.getByText(/^1 of \d files to read/).waitFor();
  await page.getByRole("heading", { name: "Documents (1)" }).waitFor();
  const paths = await page.locator(".file").evaluateAll((cards) => cards.map((file) => file.dataset.path));
  assert.deepEqual([paths[0], paths.at(-1)], ["lib/a.js", "README.md"]);
  assert.equal(await card(page, "lib/a.js").locator(".readable").innerText(), "2 lines, 16 B to read");
  const isVisible = (text) => page.locator("td.c.add", { hasText: text }).isVisible();
  assert.deepEqual(await Promise.all(["run(2)", "wording2", "prose2"].map(isVisible)), [true, false, false]);
  await assertAccessible(page);
});

test("search opens a file or a hunk that is set aside", async (page) => {
  for (const word of ["wording2", "prose2"]) {
    await page.goto(`${DIFF}?search=${word}`);
    await page.locator(".results a").click();
    await page.locator("tr.target", { hasText: word }).waitFor();
  }
  await assertAccessible(page);
  await page.setViewportSize({ width: 390, height: 760 });
  await page.getByRole("button", { name: "Files", exact: true }).click();
  await assertAccessible(page);
});
