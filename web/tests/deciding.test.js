// Deciding on an update: from each finding to its evidence, and from the ticks to a policy.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";

import { assertAccessible, lines, signIn, site, statusOf } from "./support/browser.js";
import { marked, reviewed } from "./support/evidence.js";
import { tarball } from "./support/service.js";

const CALL = 'require("fs").writeFileSync("/tmp/example",a)';
const PLATFORMS = ["@native/a", "@native/b", "@native/c", "@native/d"];
const ELF = Buffer.concat([Buffer.from("7f454c460201010000000000000000000300", "hex"), Buffer.alloc(200)]);
const from = (forge, name) => ({ repository: `https://${forge}.example.com/o/${name}`, gitHead: "0123456789abcdef0123456789abcdef01234567" });

const forge = createServer(({ url, socket }, response) => {
  if (url.startsWith("/down/")) return socket.destroy();
  const manifest = { name: "sourced", version: "2.0.0", ...from("git", "sourced") };
  response.writeHead(url.includes("/archive/") ? 200 : 404).end(tarball({ "package.json": JSON.stringify(manifest, null, 2), "a.js": "a();\n" }));
});
await once(forge.listen(0, "127.0.0.1").unref(), "listening");
const via = `http://127.0.0.1:${forge.address().port}`;

const test = site(
  (source) => {
    const minified = (middle) => `var a=1;${lines(900, (n) => `before${n}(a);`)}${middle}${lines(900, (n) => `after${n}(a);`)}`.replaceAll("\n", "");
    const decoy = `/* ${CALL} */`;
    source.publish("dense", "1.0.0", { "index.js": decoy + minified("") });
    source.publish("dense", "2.0.0", { "index.js": decoy + minified(`${CALL};`) });
    source.publish("moved", "1.0.0", { "index.js": "", "lib/unused.js": minified(`exports.run=function(){${CALL}};`) });
    source.publish("moved", "2.0.0", { "index.js": 'require("./new.js").run();\n', "new.js": minified(`exports.run=function(){${CALL}};`) });
    source.publish("woken", "1.0.0", { "index.js": "", "old.js": minified(`exports.run=function(){${CALL}};`) });
    source.publish("woken", "2.0.0", { "index.js": 'require("./old.js").run();\n', "old.js": minified(`exports.run=function(){${CALL}};`) });
    for (const name of [...PLATFORMS, "plain", "flaky", "sourced"]) source.publish(name, "1.0.0", { "a.js": "a();\n" });
    for (const name of PLATFORMS) source.publish(name, "2.0.0", { "a.node": ELF });
    for (const name of ["plain", "flaky"]) source.publish(name, "2.0.0", { "a.js": "b();\n" });
    source.publish("sourced", "2.0.0", { "a.js": "a();\n" }, { ...from("git", "sourced"), main: "a.js" });
    for (const name of ["first", "second"]) source.publish(name, "1.0.0", {}, from("down", name));
  },
  { SHIPDIFF_READ_TOKEN: "reader", SHIPDIFF_FORGE: `github=https://git.example.com;via=${via},github=https://down.example.com;via=${via}/down` },
);

const lock = (names, version, fields = {}) => {
  return JSON.stringify({ lockfileVersion: 3, packages: Object.fromEntries(names.map((name) => [`node_modules/${name}`, { version, ...fields }])) });
};
async function open(page, names, more = {}) {
  if ((await page.context().cookies()).length === 0) await signIn(page, "reader");
  const update = await reviewed(page.request, { old: lock(names, "1.0.0"), new: lock(names, "2.0.0"), ...more }, { authorization: "Bearer reader" });
  await page.goto(update.path);
  return update;
}
async function tick(page, name) {
  await page.locator("[id^=decision]", { hasText: name }).getByRole("button", { name: "Tick off" }).click();
  await page.locator("[id^=decision]", { hasText: name }).getByRole("button", { name: "Untick" }).waitFor();
}
async function download(page) {
  await page.getByLabel("Reason").fill("Read");
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "Download" }).click()]);
  return readFileSync(await file.path(), "utf8").trim();
}

for (const javaScriptEnabled of [true, false]) {
  test(
    `a decision in minified code lands on the call, laid out, marked and focused, ${javaScriptEnabled ? "with" : "without"} scripts`,
    async (page) => {
      // In the last two the code is old, and is only set running.
      for (const name of ["dense", "woken", "moved"]) {
        const { report, path } = await open(page, [name]);
        await page.goto(`${path}?package=0`);
        const href = await page.locator("li", { hasText: CALL }).locator("a.evidence").first().getAttribute("href");
        for (const link of javaScriptEnabled ? [href, report.packages[0].effects[0].url] : [href]) {
          await page.goto(link);
          const found = page.locator(".found:focus");
          assert.equal((await (javaScriptEnabled ? marked(page) : found.innerText())).replaceAll(" ", ""), CALL);
          assert.ok((await found.boundingBox()).y < page.viewportSize().height);
          assert.match(await page.locator("tr.target").innerText(), /^[^*]{1,100}$/);
        }
      }
    },
    { javaScriptEnabled },
  );
}

test("the policy lines are those of the ticked packages, as they were shown", async (page) => {
  const { path } = await open(page, PLATFORMS);
  for (const name of PLATFORMS.slice(0, 3)) await tick(page, name);
  const other = await page.context().newPage();
  await other.goto(path);
  await tick(other, PLATFORMS[3]);
  for (const isStanding of [false, true]) {
    await page.getByLabel("Also later versions").setChecked(isStanding);
    const text = await download(page);
    assert.equal(text, (await page.locator("#policy pre:visible").first().innerText()).trim());
    assert.equal(text.includes("[[expect]]"), isStanding);
    assert.deepEqual([...new Set(text.match(/@native\/./g))], PLATFORMS.slice(0, 3));
  }
  await page.getByText("--policy shipdiff-policy.toml").waitFor();
  await assertAccessible(page);
});

test("a finding that is not in the diff leads to its own evidence", async (page) => {
  const [before, after] = ["A", "Q"].map((letter) => lock(["plain"], "1.0.0", { integrity: `sha1-${letter.repeat(27)}=` }));
  await open(page, [], { old: before, new: after });
  await page.locator("a.evidence").first().click();
  for (const who of ["only the old lockfile", "only the new lockfile", "the registry"]) await page.locator("#findings").getByText(`${who} has sha1`).waitFor();
  await open(page, ["plain"], { policy: 'min_age = "36500d"' });
  await page.locator("a.evidence").click();
  await page.locator("#findings").getByText("on 2024-05-06").waitFor();
});

test("a field that the repository lacks is shown against the source, and not the comma before it", async (page) => {
  await open(page, ["sourced"], { source: true });
  await page.locator("[id^=decision] a.evidence").click();
  await page.getByRole("heading", { name: "against its source" }).waitFor();
  assert.match(await marked(page), /"main": "a\.js"/);
});

test("one lockfile twice is said to be identical", async (page) => {
  await open(page, [], { old: lock(["plain"], "1.0.0"), new: lock(["plain"], "1.0.0") });
  await page.getByText("These files are identical").waitFor();
  assert.equal(await page.getByText("No findings").count(), 0);
  await page.goto("/");
  for (const side of ["Old", "New"]) await page.getByLabel(side).setInputFiles({ name: "a.json", mimeType: "text/plain", buffer: Buffer.from(lock(["plain"], "1.0.0")) });
  await page.getByRole("button", { name: "Review the update" }).click();
  await page.getByText("These files are identical").waitFor();
});

test("the verdict counts down, also after Back, and a diff leads back to its update", async (page) => {
  await open(page, ["dense", "woken", "plain"], { name: "web/package-lock.json" });
  assert.match(await page.title(), /^web\/package-lock\.json: 3 packages/);
  const verdict = (text) => page.getByRole("region", { name: "Verdict" }).getByText(text).waitFor();
  await verdict("2 of 3 packages need a look");
  await page.locator("a.evidence").first().click();
  await page.getByRole("link", { name: "Back to the update" }).click();
  await page.getByRole("button", { name: "Tick off and go on" }).click();
  await page.getByText("1 of 3 ticked off").waitFor();
  for (let step = 0; step < 3; step += 1) await page.goBack();
  await verdict("1 of 3 packages still needs a look");
  await tick(page, "woken");
  await verdict("Nothing is left to decide");
});

test(
  "a tick outlasts signing out in another tab",
  async (page) => {
    await open(page, ["dense"]);
    const other = await page.context().newPage();
    await other.goto("/");
    await other.getByRole("button", { name: "Sign out" }).click();
    await other.getByLabel("Token").waitFor();
    await page.getByRole("button", { name: "Tick off" }).first().click();
    await page.getByLabel("Token").fill("reader");
    await page.keyboard.press("Enter");
    await page.getByText("Nothing is left to decide").waitFor();
  },
  { errorPages: true },
);

test(
  "on a phone the bar stays low, and never covers the focus",
  async (page) => {
    const { path } = await open(page, [...PLATFORMS, "dense", "woken", "plain"]);
    const bar = () => page.locator(".sticky").boundingBox();
    await page.getByRole("link", { name: "Start with" }).click();
    await page.getByText("Package 1;").waitFor();
    assert.ok((await bar()).height < 90);
    await page.goto(`${path}?flagged=1`);
    assert.ok((await bar()).height < 90);
    await page.locator("[id^=decision] button").last().focus();
    for (let step = 0; step < 16; step += 1) {
      await page.keyboard.press("Shift+Tab");
      const [{ y, height }, focus] = [await bar(), await page.locator(":focus").boundingBox()];
      assert.ok(focus.y >= y + height - 1, `step ${step}`);
    }
  },
  { viewport: { width: 390, height: 700 } },
);

test(
  "a failed registry can be tried again, and a failed forge is named as the cause",
  async (page, source) => {
    source.failing.add("/flaky/-/2.0.0.tgz");
    await open(page, ["flaky"]);
    source.failing.clear();
    await page.getByRole("button", { name: "Try again" }).click();
    await page.getByRole("region", { name: "Verdict" }).getByText("No findings").waitFor();
    for (const [name, other] of [["first", "second"], ["second", "first"]]) {
      assert.equal(await statusOf(page, `/npm/${name}/1.0.0@source/1.0.0`), 502);
      const text = await page.getByRole("alert").innerText();
      assert.match(text, /down\.example\.com.* be reached/);
      assert.ok(!text.includes(other), text);
    }
  },
  { errorPages: true },
);
