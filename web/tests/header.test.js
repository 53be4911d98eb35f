import assert from "node:assert/strict";

import { assertAccessible, lines, site } from "./support/browser.js";

const WHEEL = "cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.manylinux_2_28_x86_64.whl";
const CHANGELOG = "## 2.0.0\n* **Breaking:** see [the guide](https://example.com/guide) ![badge](https://example.com/b.png)\n* <img src=x> `code`\n";

const test = site((source) => {
  for (const version of ["1.0.0", "1.1.0", "1.2.0", "1.3.0", "1.4.0"]) source.publish("steps", version, { "index.js": `run("${version}", 1);\n` });
  for (const version of ["1.0", "2.0", "3.0", "4.0"]) {
    source.upload("snake", `snake-${version}.tar.gz`, { "m.py": `from_sdist(${version})\n` });
    source.upload("snake", `snake-${version}-${WHEEL}`, { "m.py": `from_wheel(${version})\n` });
  }
  source.publish("told", "1.0.0", { "index.js": "run();\n" });
  source.publish("told", "2.0.0", { "index.js": `run(\`\\t\\t\n${lines(12, (n) => `line ${n}`)}see https://help.example.com/faq\n\`);\n` });
  source.publish("ticked", "1.0.0", {}, { scripts: { postinstall: "echo `id` done" }, deprecated: "use `other`" });
  source.publish("busy", "1.0.0", { "index.js": "run();\n" });
  const calls = lines(12, (n) => `require("child_process").exec("tool${n}"); fetch("https://host${n}.example.com/");`);
  const dependencies = Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`dependency-${n}`, "^1.0.0"]));
  const files = { "index.js": calls, "CHANGELOG.md": CHANGELOG + lines(40, (n) => `* Entry ${n}`) };
  source.publish("busy", "2.0.0", files, { dependencies, scripts: { postinstall: "node index.js" } });
});

test("a finding in a string of many lines names its own line", async (page) => {
  await page.goto("/npm/told/1.0.0/2.0.0");
  await page.getByRole("region", { name: "Findings" }).getByRole("link", { name: "index.js:14", exact: true }).click();
  await page.locator("tr.target", { hasText: "see https://help.example.com/faq" }).waitFor();
});

test("a package's own backticks are shown", async (page) => {
  await page.goto("/npm/ticked/none/1.0.0");
  await page.getByRole("region", { name: "Findings" }).getByText("is added: echo `id` done").waitFor();
  await page.getByText("is deprecated: use `other`").first().waitFor();
});

test("the neighbouring releases join on to this comparison, with the same kind of file", async (page) => {
  for (const [from, link, heading, code] of [
    ["/npm/steps/1.1.0/1.3.0", "Previous release", "steps 1.0.0 → 1.1.0", "1.1.0"],
    ["/npm/steps/1.1.0/1.3.0", "Next release", "steps 1.3.0 → 1.4.0", "1.4.0"],
    ["/npm/steps/1.3.0/1.1.0", "Next release", "steps 1.3.0 → 1.4.0", "1.4.0"],
    ["/pypi/snake/2.0__sdist/3.0__sdist", "Next release", "snake 3.0 → 4.0", "from_sdist(4.0)"],
    ["/pypi/snake/2.0__sdist/3.0__sdist", "Previous release", "snake 1.0 → 2.0", "from_sdist(2.0)"],
  ]) {
    await page.goto(from);
    await page.getByRole("link", { name: link }).click();
    await page.getByRole("heading", { name: heading, exact: true }).waitFor();
    await page.locator("td.add", { hasText: code }).first().waitFor();
  }
});

for (const [name, viewport] of [["a laptop", { width: 1280, height: 720 }], ["a phone", { width: 390, height: 844 }]]) {
  test(
    `on ${name} code starts on the first screen, however much the header holds`,
    async (page) => {
      for (const path of ["/npm/busy/1.0.0/2.0.0", "/pypi/snake/1.0/2.0"]) {
        await page.goto(path);
        const { y, height } = await page.locator("td.add, td.del").first().boundingBox();
        assert.ok(y + height <= viewport.height, `${path}: ${y}`);
        assert.ok((await page.locator("h1").boundingBox()).height < 40);
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), viewport.width);
      }
    },
    { viewport },
  );
}

test("the header opens to its full length, and a changelog is set as text that leads nowhere", async (page) => {
  await page.goto("/npm/busy/1.0.0/2.0.0");
  await page.locator(".rest summary").click();
  for (const name of ["New effects", "Manifest"]) await page.getByRole("heading", { name, exact: true }).click();
  await assertAccessible(page);
  await page.getByRole("link", { name: "Release notes" }).click();
  const changelog = page.locator(".notes");
  await changelog.getByRole("heading", { name: "2.0.0" }).waitFor();
  assert.deepEqual((await changelog.getByRole("listitem").allInnerTexts()).slice(0, 2), ["Breaking: see the guide badge", "code"]);
  assert.equal(await changelog.locator("a, img").count(), 0);
  const isCut = (elements) => elements.some((element) => element.scrollHeight > element.clientHeight + 1);
  assert.equal(await page.locator(".findings, .drawers, .notes").evaluateAll(isCut), false);
  assert.doesNotMatch(await page.getByRole("region", { name: "Findings" }).innerText(), /`|needs-review|new-effect/);
  await assertAccessible(page);
});
