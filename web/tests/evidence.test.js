// Every finding and effect of real updates leads to the code that it quotes.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { mirror } from "../bench/mirror.js";
import { launch, statusOf } from "./support/browser.js";
import { assertQuotes, marked, reviewed } from "./support/evidence.js";
import { serve } from "./support/service.js";

const FOLDER = process.env.SHIPDIFF_TEST_UPDATES;
/** All of a Python release's wheels would take an unoptimised build many minutes. */
const MACHINES = process.env.SHIPDIFF_TEST_ALL_PLATFORMS ? {} : { platforms: ["linux-x64"], pythons: ["3.11"] };

/** The last two lockfiles of each project. */
function updates() {
  const files = readdirSync(FOLDER).filter((name) => /-\d{4}-\d\d\./.test(name)).sort();
  const projects = new Set(files.map((name) => name.split("-")[0]));
  return [...projects].map((project) => files.filter((name) => name.startsWith(`${project}-`)).slice(-2));
}

async function assertLands(page, href, { path, line, code }) {
  assert.equal(await statusOf(page, href), 200, href);
  if (!line) return page.locator(`.file[data-path="${path}"], .release`).waitFor();
  const text = await marked(page).catch((error) => assert.fail(`${href}: ${error.message}`));
  if (code && !code.includes("\n")) assertQuotes(text, code, href);
}

test("every finding and effect of real updates lands on its code", { skip: !FOLDER && "SHIPDIFF_TEST_UPDATES is not set" }, async (context) => {
  const source = await mirror();
  const [service, browser] = await Promise.all([serve(source.environment), launch()]);
  context.after(() => Promise.all([browser.close(), service.stop(), source.stop()]));
  const page = await browser.newPage({ baseURL: service.url, viewport: { width: 1280, height: 720 } });
  page.setDefaultTimeout(60_000);
  for (const names of updates()) {
    const [before, after] = names.map((name) => readFileSync(join(FOLDER, name), "utf8"));
    const { report, path } = await reviewed(page.request, { old: before, new: after, ...MACHINES });
    let followed = 0;
    for (const [index, { findings, effects }] of report.packages.entries()) {
      const placed = [...findings.filter((finding) => finding.path), ...effects.filter((effect) => effect.when !== "test").slice(0, 100)];
      if (placed.length === 0) continue;
      await page.goto(`${path}?package=${index}`);
      const links = await page.locator("a.evidence:has(code)").evaluateAll((all) => all.map((link) => link.href));
      assert.equal(links.length, placed.length);
      // The page's links are followed by the server, and those of the JSON by a script.
      for (const [place, evidence] of placed.entries()) await assertLands(page, links[place], evidence);
      await assertLands(page, placed[0].url, placed[0]);
      followed += placed.length;
    }
    assert.ok(followed > 0);
    context.diagnostic(`${names[1]}: ${followed} links`);
  }
});
