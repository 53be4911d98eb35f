// What someone meets in the first minute: the box, and the first screen of a diff.
import assert from "node:assert/strict";

import { assertAccessible, card, lines, site } from "./support/browser.js";

const NAMES = Array.from({ length: 30 }, (_, n) => `argument${n}`);
const NOTES = '## 2.0.0\n* <img src="https://example.com/a.png" alt="avatar"/> Takes an Array<string>\n\n## 1.0.0\n* Old entry';
const metadata = (version, python, range) => `Name: snake\nVersion: ${version}\nRequires-Python: ${python}\nRequires-Dist: other ${range}\n`;

const test = site((source) => {
  for (const version of ["4.18.2", "4.19.2", "4.22.3"]) source.publish("web", version, { "index.js": `run("${version}", 1);\n` });
  for (const name of ["Web", "webb"]) source.publish(name, "0.0.1", {});
  for (const version of ["5.0.2", "5.3.2", "5.9.0"]) source.publish("late", version, {});
  for (let night = 1; night <= 250; night += 1) source.publish("late", `5.4.0-dev.${night}`, {});
  for (const n of [1, 2]) {
    const bundle = NAMES.map((name, index) => [name, n > 1 ? `e${index}` : name]).map(([name, local]) => {
      return `export function ${name}_(${local}) {\n${lines(8, (line) => `  use(${local}, ${line});`)}}\n`;
    });
    const files = {
      "lib/a.js": lines(300, (line) => (line % 100 === 50 ? `changed(${n}, ${line});` : `line(${line});`)),
      "dist/bundle.js": bundle.join(""),
      "dist/a.min.js": `!function(a){${"first(a);".repeat(300)}one(${n});two(${n});three(${n})}();`,
      "lib/commented.js": `// Note ${n}\nrun();\n`,
      "CHANGELOG.md": n > 1 ? `${NOTES}, reworded\n` : "## 1.0.0\n* Old entry\n",
    };
    source.publish("built", `${n}.0.0`, files, { devDependencies: { tool: `${n}.0.0` }, dependencies: { other: `^1.${n}.0` } });
    const fields = n > 1 ? metadata("2.0", ">=3.8", "<4,>=2") : metadata("1.0", ">=3.7", "(<4,>=2)");
    source.upload("snake", `snake-${n}.0.tar.gz`, { "m.py": `from_sdist(${n})\n`, "PKG-INFO": fields });
    source.upload("snake", `snake-${n}.0-py3-none-any.whl`, { "m.py": `from_wheel(${n})\n`, [`snake-${n}.0.dist-info/METADATA`]: fields });
  }
  source.publish("built", "1.0.1", { "CHANGELOG.md": "## 1.0.0\n* Old entry, reworded\n" });
  source.upload("snake", "snake-2.5.tar.gz", { "m.py": "from_sdist(3)\n" });
  source.publish("wide", "1.0.0", {});
  source.publish("wide", "2.0.0", Object.fromEntries(Array.from({ length: 1200 }, (_, n) => [`${n}.${n % 2 ? "js" : "d.ts"}`, lines(100, (line) => `let a${n}_${line};`)])));
});

async function type(page, text) {
  await page.goto("/");
  await page.getByLabel("Package", { exact: true }).fill(text);
  await page.keyboard.press("Enter");
}
const heading = (page, name) => page.getByRole("heading", { level: 1, name }).waitFor();

test("a change of range is compared by its lowest versions, and the page says what a range meant", async (page) => {
  for (const [text, title, meaning] of [
    ["web ^4.18.2 → ^4.19.2", "web 4.18.2 → 4.19.2", "^4.19.2 starts at 4.19.2"],
    ['-  "late": "^5.0.0", +  "late": "^5.3.0",', "late 5.0.2 → 5.3.2", "^5.0.0 starts at 5.0.2"],
    ["Update snake[all] requirement from >=1.0 to ~=2.0", "snake 1.0 → 2.0", "~=2.0 starts at 2.0"],
    ["pypi:snake >=1,<2 → >=1,<3", "snake 1.0 → 2.5", ">=1,<3 resolves to 2.5"],
    ["web@^4", "web 4.19.2 → 4.22.3", "^4 resolves to 4.22.3"],
  ]) {
    await type(page, text);
    await heading(page, title);
    await page.locator("#ranges", { hasText: meaning }).waitFor();
  }
});

test(
  "a capital, a slip and a registry without its colon all lead somewhere",
  async (page) => {
    await type(page, "npm:Web 4.18.2 4.19.2");
    await page.locator(".steps a").first().click();
    await heading(page, "web 4.18.2 → 4.19.2");
    await type(page, "npm:webb 4.18.2 4.19.2");
    await page.getByText("Check the spelling of webb").waitFor();
    await type(page, "pypi snake 1.0 → 2.0");
    await heading(page, "snake 1.0 → 2.0");
    await type(page, "pypi snake");
    await page.waitForURL("/pypi/snake");
  },
  { errorPages: true },
);

test("hand-written code comes before the manifest, and many new names are one sentence", async (page) => {
  await page.goto("/npm/built/1.0.0/2.0.0");
  assert.equal(await page.locator(".file").first().getAttribute("data-path"), "lib/a.js");
  await card(page, "dist/bundle.js").getByText("30 local variables have new names.").click();
  await card(page, "dist/bundle.js").getByText("`argument7` is renamed to `e7`").waitFor();
});

test("views and collapsed files are explained where they stand", async (page) => {
  await page.goto("/npm/built/1.0.0/2.0.0");
  await card(page, "dist/a.min.js").getByText("These lines and their numbers are not the file's own").waitFor();
  await card(page, "dist/bundle.js").getByText("so only real changes show").waitFor();
  await page.getByRole("heading", { name: "Only comments changed." }).waitFor();
  assert.doesNotMatch(await page.locator("main").textContent(), /folded|set aside|hunk|forge/i);
});

test("the other side follows when another file is picked", async (page) => {
  await page.goto("/pypi/snake/1.0/2.0");
  await page.getByLabel("File to compare to").selectOption("sdist");
  await page.locator("td.del", { hasText: "from_sdist(1)" }).waitFor();
  await page.locator("td.add", { hasText: "from_sdist(2)" }).waitFor();
});

test("every tab has both answers, and the release notes are the new versions' without their HTML", async (page) => {
  await page.goto("/npm/built/1.0.0/2.0.0");
  for (const name of ["API", "Release notes"]) {
    await page.getByRole("link", { name, exact: true }).click();
    await page.locator("[aria-current=page]", { hasText: name }).waitFor();
    assert.deepEqual(await page.locator(".question").allInnerTexts(), ["Trust", "Your code"]);
    await assertAccessible(page);
  }
  assert.deepEqual(await page.locator(".notes li").allInnerTexts(), ["Takes an Array<string>"]);
  for (const pair of ["2.0.0/1.0.0", "1.0.0/1.0.1"]) {
    await page.goto(`/npm/built/${pair}/notes`);
    assert.doesNotMatch(await page.locator("#notes").innerText(), /Old entry/);
  }
});

test("the manifest lists only real changes, the most important first", async (page) => {
  await page.goto("/pypi/snake/1.0/2.0");
  const rows = await page.locator("#manifest tr").allTextContents();
  assert.match(rows[0], />=3\.7 → >=3\.8/);
  assert.deepEqual(rows.filter((row) => row.includes("other")), []);
});

test(
  "the tree's counts stay, the totals are whole, and a picker offers releases",
  async (page) => {
    await page.goto("/npm/built/1.0.0/2.0.0");
    await card(page, "dist/a.min.js").locator("summary .plus", { hasText: "+3" }).waitFor();
    assert.equal(await page.locator('.entries a[title="dist/a.min.js"] .plus').innerText(), "+1");
    await page.goto("/npm/wide/1.0.0/2.0.0");
    assert.ok(await page.locator(".tools").evaluate((tools) => [tools, tools.querySelector("#totals")].every((it) => it.scrollWidth <= it.clientWidth)));
    await page.goto("/npm/late");
    await page.goto("/npm/late/5.0.2/5.3.2");
    assert.deepEqual(await page.locator("select[name=to] option").allTextContents(), ["5.9.0", "5.3.2", "5.0.2"]);
  },
  { viewport: { width: 1280, height: 720 } },
);

test("a change of layout keeps the lines that were expanded", async (page) => {
  await page.goto("/npm/built/1.0.0/2.0.0");
  const file = card(page, "lib/a.js");
  await file.getByRole("button", { name: "Show the next 40 lines" }).first().click();
  await file.getByText("line(90);").waitFor();
  for (const layout of ["Split", "Unified"]) {
    await page.getByRole("link", { name: layout }).click();
    await file.locator(`table.${layout.toLowerCase()}`).getByText("line(90);").first().waitFor();
    assert.equal(await file.getByText("line(110);").count(), 0);
  }
});
