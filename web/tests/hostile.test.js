import assert from "node:assert/strict";

import { site } from "./support/browser.js";

const MARKUP = `"'><img class=injected src=x onerror=alert(1)>`;
const SCRIPT = "<script>alert(1)</script>";

const test = site((source) => {
  for (const n of [1, 2]) {
    const files = {
      [`${MARKUP}.js`]: `run(${n}); // ${MARKUP}${SCRIPT}\n`,
      "CHANGELOG.md": `${n} ${MARKUP}\n`,
      "a.js.map": JSON.stringify({ version: 3, sources: [MARKUP], sourcesContent: [`f${MARKUP}\n\n\n\n\n${n}`], mappings: "" }),
      "a.svg": `<svg xmlns="http://www.w3.org/2000/svg" width="${n}" onload="alert(1)">${SCRIPT}</svg>`,
      "a.html": SCRIPT + n,
    };
    source.publish("evil", `${n}.0.0`, files, { deprecated: MARKUP, license: MARKUP + n, scripts: { install: MARKUP + n }, dependencies: { [MARKUP]: `${n}.0.0` } });
  }
  source.publish("evil", MARKUP, {});
});

test(
  "package text stays text on every page",
  async (page) => {
    const name = encodeURIComponent(`${MARKUP}.js`);
    const diff = "/npm/evil/1.0.0/2.0.0";
    for (const path of [diff, `${diff}?search=img`, `${diff}?path=a.js.map`, "/npm/evil", "/npm/evil/-/2.0.0", `/npm/evil/-/2.0.0?path=${name}`, "/npm/evil/1.0.0/9", `/npm/${name}`]) {
      const response = await page.goto(path);
      assert.match(response.headers()["content-security-policy"], /default-src 'none'; script-src 'self';/);
      assert.equal(await page.locator(".injected, body script").count(), 0, path);
      assert.ok((await page.locator("main").innerText()).includes(MARKUP), path);
    }
    await page.goto(diff);
    await page.locator(".entries a", { hasText: "injected" }).click();
    await page.locator(".file.current", { hasText: SCRIPT }).locator("td.R.add").click();
    await page.reload();
    await page.locator("tr.target", { hasText: SCRIPT }).waitFor();
  },
  { errorPages: true },
);

test("a package's SVG and HTML are only ever downloaded", async (page) => {
  for (const query of ["a.svg&as=image", "a.svg", "a.html&as=image"]) {
    const path = `/api/v1/npm/evil/-/2.0.0/raw?path=${query}`;
    await assert.rejects(page.goto(path), /Download is starting/);
    assert.equal((await page.request.get(path)).headers()["content-security-policy"], "default-src 'none'; sandbox");
  }
});
