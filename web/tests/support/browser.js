import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, before, test } from "node:test";

import axe from "axe-core";
import { chromium } from "playwright-core";

import { eventually, registry, serve } from "./service.js";

export function launch(args = []) {
  // The shell opens a page in far less time than the whole browser.
  const names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];
  const candidates = names.flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)));
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? candidates.find(existsSync), args });
}

/** Answers from web/static, so that a script or a style can be tried without building the binary again. */
const liveAsset = (route) => route.fulfill({ path: join(import.meta.dirname, "../../static", route.request().url().split("/").at(-1)) });

/** Gives a `test` whose body gets a fresh page, and which fails on a console error or a request to another host. */
export function site(publish, environment = {}) {
  let [source, service, browser] = [];
  before(async () => {
    source = await registry();
    publish(source);
    [service, browser] = await Promise.all([serve({ ...source.environment, ...environment }), launch()]);
  });
  after(async () => {
    await browser.close();
    service.stop();
    source.stop();
  });
  return (name, body, options = {}) =>
    test(name, async () => {
      const context = await browser.newContext({ baseURL: service.url, ...options });
      if (process.env.SHIPDIFF_TEST_LIVE_ASSETS) await context.route("**/static/*/*", liveAsset);
      const [page, problems] = [await context.newPage(), []];
      page.setDefaultTimeout(20_000);
      // A page that answers 404 is logged as an error too.
      page.on("console", (it) => it.type() === "error" && !(options.errorPages && it.text().includes("status of")) && problems.push(it.text()));
      page.on("pageerror", (error) => problems.push(error.message));
      page.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`));
      page.on("request", (it) => it.url().startsWith(service.url) || problems.push(it.url()));
      await body(page, source);
      assert.deepEqual(problems, []);
      await context.close();
    });
}

/** A service that is busy answers with a waiting page first. */
export const statusOf = (page, href) =>
  eventually(async () => {
    const status = (await page.goto(href)).status();
    if (status !== 202) return status;
    await page.goto("about:blank");
    return false;
  });

export async function signIn(page, token = "admin") {
  await page.goto("/sign-in");
  await page.getByLabel("Token").fill(token);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByRole("button", { name: "Sign out" }).waitFor();
}

export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
    const serious = violations.filter((it) => ["serious", "critical"].includes(it.impact));
    assert.deepEqual(serious.map((it) => `${colorScheme} ${it.id}: ${it.nodes[0].html} ${it.nodes[0].failureSummary}`), []);
  }
}

export const card = (page, path) => page.locator(`.file[data-path="${path}"]`);

export const lines = (count, line) => Array.from({ length: count }, (_, index) => `${line(index + 1)}\n`).join("");

/** A package that has something for every feature of the diff page. */
export function publishDemo(source) {
  const block = lines(4, (n) => `movedStatement(${n});`);
  const rest = lines(8, (n) => `stays(${n});`);
  const release = (n) => ({
    "CHANGELOG.md": `${n > 1 ? "# Second\n- A new entry\n\n" : ""}# First\n`,
    "lib/a.js": lines(200, (line) => (line === 100 ? `const value = "text" + ${n}; // note` : line === 150 ? `blank(${" ".repeat(n)});` : `line(${line});`)),
    "lib/moved.js": n > 1 ? rest + block : block + rest,
    "lib/odd.txt": `zero${n > 1 ? "\u200b" : ""}width ${"wide".repeat(200)}\n${lines(2000, (line) => line).replaceAll("\n", " ")}end${n}\n`,
    "lib/version.js": `export default "1.0.${n}";\n`,
    "dist/a.min.js": `!function(${"_ab"[n]}){run(${"_ab"[n]});other(${n})}()`,
    [`${n > 1 ? "new" : "old"}/same.js`]: "same();\n",
    "logo.svg": `<svg xmlns="http://www.w3.org/2000/svg" width="${n}0" height="10"/>`,
  });
  source.publish("demo", "1.0.0", {}, { deprecated: "too old" });
  source.publish("demo", "1.0.1", release(1), { dependencies: { other: "^1.0.0" } });
  source.publish("demo", "1.0.2", release(2), { dependencies: { other: "^2.0.0" }, scripts: { postinstall: "node x" } });
  source.publish("demo", "1.0.3", release(2));
}
