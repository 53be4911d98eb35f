import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";

import { assertAccessible, card, site } from "./support/browser.js";
import { tarball } from "./support/service.js";

const COMMIT = "0123456789abcdef0123456789abcdef01234567";
const REPOSITORY = { "lib/a.js": "one();\ntwo();\n", "src/b.ts": "export const b = 1;\n" };
const fields = (name) => ({ repository: `https://git.example.com/o/${name}`, gitHead: COMMIT });

const asked = [];
const forge = createServer(({ url }, response) => {
  asked.push(url);
  const manifest = JSON.stringify({ name: "demo", version: "1.0.1" });
  response.writeHead(url.startsWith("/o/demo/archive/") ? 200 : 404).end(tarball({ ...REPOSITORY, "package.json": manifest }));
});
await once(forge.listen(0, "127.0.0.1").unref(), "listening");

const test = site(
  (source) => {
    source.publish("demo", "1.0.0", {});
    source.publish("demo", "1.0.1", { "lib/a.js": "one();\nplanted();\ntwo();\n", "dist/b.js": "exports.b = 1;\n" }, fields("demo"));
    source.publish("private", "1.0.0", {}, fields("private"));
  },
  { SHIPDIFF_FORGE: `github=https://git.example.com;via=http://127.0.0.1:${forge.address().port}` },
);

test("a diff and a release lead to the comparison with the source, and only that asks the forge", async (page) => {
  await page.goto("/npm/demo/1.0.0/1.0.1");
  await card(page, "lib/a.js").waitFor();
  assert.deepEqual(asked, []);
  for (const path of ["/npm/demo/1.0.0/1.0.1", "/npm/demo/-/1.0.1"]) {
    await page.goto(path);
    await page.getByRole("link", { name: "Compare with source" }).click();
    await page.getByRole("heading", { name: "demo 1.0.1 against its source" }).waitFor();
  }
  for (const text of ["1 same, 1 differing, 1 built, 0 absent", "nothing was rebuilt", "only the publisher's claim"]) await page.getByText(text).waitFor();
  await page.getByRole("link", { name: "lib/a.js:2" }).click();
  await page.locator("tr.target", { hasText: "planted" }).waitFor();
  await page.getByRole("heading", { name: "Built files" }).click();
  await assertAccessible(page);
  await page.getByRole("link", { name: "dist/b.js" }).click();
  await page.getByText("exports.b = 1;").waitFor();
});

test(
  "a repository that cannot be had is said to be so",
  async (page) => {
    await page.goto("/npm/private/-/1.0.0");
    await page.getByRole("link", { name: "Compare with source" }).click();
    await page.getByRole("alert").getByText(/cannot be compared with its source: .*private/).waitFor();
  },
  { errorPages: true },
);
