// The reader's place, in Chromium and in Firefox.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { launch, lines } from "./support/browser.js";
import { FIREFOX, launchFirefox } from "./support/firefox.js";
import { assertOnScreen, file, reading, seenAt, settled, wheel } from "./support/position.js";
import { eventually, registry, serve } from "./support/service.js";

const DIFF = "/npm/large/1.0.0/2.0.0";
const name = (index) => `lib/part${Math.floor(index / 50)}/f${1000 + index}.js`;
const [FIRST, MIDDLE, LAST] = [0, 170, 329];

let source, service;
before(async () => {
  source = await registry();
  for (const version of [1, 2]) {
    const text = (index) => lines(60, (line) => (line % 3 ? `keep${index}_${line}();` : `call${index}_${line}_${version}();`));
    source.publish("large", `${version}.0.0`, Object.fromEntries(Array.from({ length: LAST + 1 }, (_, index) => [name(index), text(index)])));
  }
  service = await serve(source.environment);
  await eventually(async () => (await fetch(service.url + DIFF)).ok);
});
after(() => {
  service.stop();
  source.stop();
});

async function launchChromium() {
  const browser = await launch();
  async function newPage(baseURL) {
    const page = Object.assign(await browser.newPage({ baseURL }), { errors: [] });
    return page.on("pageerror", (error) => page.errors.push(error.message));
  }
  return { newPage, close: () => browser.close() };
}

async function clickInTree(page, path) {
  const entry = `.entries a[title="${path}"]`;
  await eventually(() => page.evaluate((entry) => {
    const found = document.querySelector(entry);
    if (found) found.scrollIntoView({ block: "nearest" });
    else [...document.querySelectorAll(".entries .more")].at(-1)?.click();
    return !!found;
  }, entry));
  await settled(page);
  const { x, y } = await seenAt(page, entry);
  await page.mouse.click(x, y);
}

async function assertReading(page, place) {
  const now = await reading(page);
  // Browsers round a scroll to whole pixels.
  assert.deepEqual({ ...now, top: Math.abs(now.top - place.top) <= 1 ? place.top : now.top }, place);
}

const currentPath = (page) => page.evaluate(() => document.querySelector(".file.current")?.dataset.path);

for (const [title, start, skip] of [["Chromium", launchChromium], ["Firefox", launchFirefox, !FIREFOX && "Firefox is not installed"]]) {
  describe(title, { skip }, () => {
    let browser;
    before(async () => (browser = await start()));
    after(() => browser.close());
    const inPage = (name, body) =>
      test(name, async () => {
        const page = await browser.newPage(service.url);
        await page.setViewportSize({ width: 1280, height: 720 });
        await body(page);
        assert.deepEqual(page.errors, []);
        await page.close();
      });

    inPage("the tree leads to the first, a middle and the last file, and v marks that one", async (page) => {
      await page.goto(DIFF);
      for (const index of [MIDDLE, LAST, FIRST]) {
        await clickInTree(page, name(index));
        await assertOnScreen(page, `${file(name(index))} tr`);
        assert.equal(await currentPath(page), name(index));
      }
      await clickInTree(page, name(80));
      await assertOnScreen(page, `${file(name(80))} tr`);
      await page.keyboard.type("v");
      assert.equal(await page.evaluate(() => document.querySelector(".file:has(:checked)").dataset.path), name(80));
      await assertOnScreen(page, `${file(name(80))} h3`);
    });

    inPage("shared links and search hits land on their lines, and the tree follows", async (page) => {
      for (const index of [LAST, MIDDLE, FIRST]) {
        await page.goto(`${DIFF}#f:${name(index)}:R57`);
        await assertOnScreen(page, `${file(name(index))} tr.target`);
        await assertOnScreen(page, `.entries [aria-current][title="${name(index)}"]`);
      }
      await page.keyboard.type("/call260_30_2\n");
      await assertOnScreen(page, `${file(name(260))} tr.target`);
    });

    inPage("the line being read stays through scrolling up into unloaded files, Back, reloading, resizing and another layout", async (page) => {
      await page.goto(`${DIFF}#f:${name(200)}`);
      await settled(page);
      await wheel(page, -600);
      const place = await reading(page);
      assert.equal(place.path, name(199));
      assert.equal(await currentPath(page), name(199));

      await clickInTree(page, name(195));
      await assertOnScreen(page, `${file(name(195))} tr`);
      await page.goBack();
      await assertReading(page, place);
      await page.reload();
      await assertReading(page, place);

      // A removed line shares its row with an added one in the split layout, so the line's number is compared.
      const line = ({ path, text }) => `${path} ${Math.round(text.split("_")[1].match(/\d+/)[0] / 3)}`;
      await page.keyboard.type("s");
      await eventually(() => page.evaluate(() => !!document.querySelector(".split")).catch(() => false));
      const split = await reading(page);
      assert.equal(line(split), line(place));
      await page.setViewportSize({ width: 400, height: 720 });
      assert.equal(line(await reading(page)), line(split));
    });
  });
}
