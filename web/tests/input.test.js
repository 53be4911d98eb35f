import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { promisify } from "node:util";

import { assertAccessible, site } from "./support/browser.js";
import { BINARY, scratch } from "./support/service.js";

const test = site((source) => {
  for (const version of ["1.0.0", "1.1.0", "2.0.0"]) source.publish("demo", version, { "a.js": `run("${version}", ${version[2]});\n` });
  source.publish("hooked", "1.0.0", {});
  source.publish("hooked", "1.0.1", {}, { scripts: { postinstall: "node x" } });
  source.publish("both", "0.1.0", {});
  for (const version of ["2.30", "2.31"]) source.upload("both", `both-${version}.tar.gz`, { "m.py": version });
  source.upload("snake", "snake-1.0.tar.gz", { "m.py": "" });
  source.list("bare", { versions: {} });
});
const ERRORS = { errorPages: true };

const box = (page) => page.getByRole("textbox", { name: "Package" });

async function type(page, text) {
  await box(page).fill(text);
  await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
}

const assertHeading = (page, text) => page.getByRole("heading", { level: 1, name: text }).waitFor();

test("two dropped lockfiles are not ordered by their dates", async (page) => {
  await page.goto("/");
  await page.evaluate(() => {
    const lock = (version) => JSON.stringify({ lockfileVersion: 3, packages: { "node_modules/hooked": { version } } });
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([lock("1.0.1")], "b.json", { lastModified: 1000 }));
    dataTransfer.items.add(new File([lock("1.0.0")], "a.json", { lastModified: 2000 }));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  });
  await page.getByText("Which lockfile is the old one?").waitFor();
  await page.getByRole("button", { name: "b.json" }).click();
  await page.getByText("This update looks backwards").waitFor();
  await page.getByRole("button", { name: "Swap them and review" }).click();
  await page.getByRole("heading", { name: "To decide", exact: true }).waitFor();
  await page.getByText("postinstall").first().waitFor();
});

test("the header's box stays on the page's registry, unless the syntax names the other", async (page) => {
  for (const [start, text, end] of [
    ["/pypi/snake", "both", "/pypi/both"],
    ["/pypi/snake", "both@2.30..2.31", "/pypi/both/2.30/2.31"],
    ["/pypi/snake", "demo@2.0.0", "/pypi/demo/prev/2.0.0"],
    ["/npm/demo", "both", "/npm/both"],
    ["/npm/demo", "snake", "/npm/snake"],
    ["/npm/demo", "both==2.31", "/pypi/both/prev/2.31"],
  ]) {
    await page.goto(start);
    await type(page, text);
    assert.equal(new URL(page.url()).pathname, end);
  }
}, ERRORS);

test("a name that may be private is asked about, and sent to no registry", async (page, source) => {
  source.asked.clear();
  await page.goto("/");
  await type(page, "both");
  await page.locator("li", { hasText: "both on npm" }).getByText("was not asked").waitFor();
  assert.equal(source.asked.size, 0);
  await assertAccessible(page);
  await page.getByRole("link", { name: "both on PyPI" }).click();
  await page.waitForURL("/pypi/both");
  assert.deepEqual([...source.asked.keys()], ["/simple/both/"]);
});

test("the box and the command line take what people type and paste", async (page, source) => {
  const env = { ...source.environment, SHIPDIFF_DATA_DIR: scratch() };
  const diff = async (...words) => {
    const { from, to } = JSON.parse((await promisify(execFile)(BINARY, ["diff", ...words, "--format", "json"], { env })).stdout);
    return `${to.name} ${from.version} → ${to.version}`;
  };
  for (const [text, title] of [
    ["demo 1.0.0 -> 1.1.0", "demo 1.0.0 → 1.1.0"],
    ["chore(deps): bump demo from v1.0.0 to v2.0.0 in /web", "demo 1.0.0 → 2.0.0"],
    ["pkg:npm/demo@1.0.0 pkg:npm/demo@1.1.0", "demo 1.0.0 → 1.1.0"],
    ["demo@1.0.0..", "demo 1.0.0 → 2.0.0"],
    ["demo 1 2", "demo 1.1.0 → 2.0.0"],
    ["pnpm add -D demo@^1", "demo 1.0.0 → 1.1.0"],
    ["both[socks]>=2.31", "both 2.30 → 2.31"],
  ]) {
    await page.goto("/");
    await page.getByLabel("Registry").selectOption("npm");
    await type(page, text);
    await assertHeading(page, new RegExp(title.replaceAll(" ", ".*")));
    assert.equal(await diff(text), title);
  }
  assert.equal(await diff("demo", "from", "1.0.0", "to", "2.0.0"), "demo 1.0.0 → 2.0.0");
  assert.equal(await diff("demo", "1.0.0..1.1.0"), "demo 1.0.0 → 1.1.0");
  assert.equal(await diff("demo==1.0.0", "2.0.0", "--ecosystem", "npm"), "demo 1.0.0 → 2.0.0");
  assert.equal(await diff("both==2.30", "both==2.31"), "both 2.30 → 2.31");
});

test(
  "an error keeps the text and the registry, and offers the next step",
  async (page) => {
    await page.goto("/");
    await page.getByLabel("Registry").selectOption("pypi");
    await type(page, "Bump demo from 1.0.0 to 1.1.9");
    await page.getByText("The PyPI registry has no package named demo.").waitFor();
    assert.equal(await box(page).inputValue(), "Bump demo from 1.0.0 to 1.1.9");
    assert.equal(await page.getByLabel("Registry").inputValue(), "pypi");
    await assertAccessible(page);
    await page.getByRole("link", { name: "Look for demo on npm" }).click();
    await page.getByRole("link", { name: "Compare 1.0.0 with 1.1.0" }).waitFor();
    assert.equal(await box(page).inputValue(), "demo 1.0.0 → 1.1.9");

    await type(page, "npm install demo hooked");
    assert.equal(await box(page).inputValue(), "npm install demo hooked");
    await page.getByRole("link", { name: "hooked" }).click();
    await page.waitForURL("/npm/hooked");
  },
  ERRORS,
);

test(
  "a guessed address and a package without versions are no dead ends",
  async (page) => {
    for (const path of ["/npm/demo/1.1.0", "/npm/demo@1.1.0", "/npm/demo/1.0.0..1.1.0"]) {
      await page.goto(path);
      await assertHeading(page, /demo.*1\.0\.0.*1\.1\.0/);
    }
    await page.goto("/npm/bare");
    await page.getByText("bare has no versions on npm").waitFor();
    await page.getByRole("link", { name: "Look for bare on PyPI" }).waitFor();
    assert.equal(await page.locator("main :is(table, button)").count(), 0);
  },
  ERRORS,
);
