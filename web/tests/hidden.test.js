import assert from "node:assert/strict";

import { card, site } from "./support/browser.js";
import { PAIRS } from "./support/hidden.js";

const test = site((source) => {
  for (const [name, { sides }] of Object.entries(PAIRS)) {
    source.publish(name, "1.0.0", sides[0]);
    source.publish(name, "1.0.1", sides[1]);
  }
});

for (const [name, { open, shows, names }] of Object.entries(PAIRS)) {
  test(`${name} is shown in the review, the Markdown, the JSON and the page`, async (page) => {
    const [diff, path] = [`/npm/${name}/1.0.0/1.0.1`, open ?? names];
    const get = async (rest) => (await page.request.get(`/api/v1${diff}${rest}`)).text();
    for (const format of ["review", "markdown"]) {
      const text = await get(`/review?format=${format}`);
      assert.ok(text.includes(shows ?? names), text);
    }
    const file = JSON.parse(await get("")).files.find((it) => it.path === path);
    await page.goto(diff);
    await page.locator(".entries a", { hasText: path }).first().waitFor({ state: "attached" });
    if (!open) return assert.equal(file.fold.of, "a.js");

    assert.equal(file.fold, null);
    const { sections } = JSON.parse(await get(`/file?path=${path}&view=best`));
    const lines = sections.flatMap((section) => section.hunks.filter((hunk) => !hunk.fold).flatMap((hunk) => hunk.lines));
    assert.ok([...lines.map((line) => line.text), ...(file.notes ?? [])].some((text) => text.includes(shows)));
    await card(page, path).scrollIntoViewIfNeeded();
    await card(page, path).locator(".body").waitFor();
    assert.ok((await card(page, path).innerText()).includes(shows));
  });
}
