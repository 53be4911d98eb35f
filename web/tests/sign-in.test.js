import assert from "node:assert/strict";

import { assertAccessible, publishDemo, signIn, site } from "./support/browser.js";

const test = site(publishDemo, { SHIPDIFF_READ_TOKEN: "sesame" });
const DIFF = "/npm/demo/1.0.1/1.0.2";

async function enter(page, token) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}

test(
  "a link asks for a token, says when it is wrong, leads on, and signing out ends the session",
  async (page) => {
    const refusal = await page.goto(`${DIFF}?layout=split#f:lib/a.js`);
    assert.deepEqual([refusal.status(), refusal.headers()["www-authenticate"]], [401, "Bearer"]);
    await enter(page, "wrong");
    await page.getByText("That is not a token of this service.").waitFor();
    await assertAccessible(page);
    await enter(page, " sesame ");
    await page.getByRole("heading", { name: "demo 1.0.1 → 1.0.2" }).waitFor();
    assert.ok(page.url().endsWith(`${DIFF}?layout=split#f:lib/a.js`), page.url());

    const cookies = await page.context().cookies();
    assert.deepEqual(cookies.map(({ httpOnly, sameSite, value }) => [httpOnly, sameSite, value.includes("sesame")]), [[true, "Lax", false]]);
    await page.getByRole("button", { name: "Sign out" }).click();
    await page.getByRole("heading", { name: "Sign in" }).waitFor();
    await page.context().addCookies(cookies);
    assert.equal((await page.goto(DIFF)).status(), 401);
  },
  { errorPages: true },
);

test(
  "signing in needs no scripts, and never leads to another site",
  async (page) => {
    for (const next of ["//example.com/", "/\\example.com/", "/\t/example.com/", "https://example.com/"]) {
      await page.goto(`/sign-in?${new URLSearchParams({ next })}`);
      await enter(page, "sesame");
      await page.waitForURL("/");
      await page.context().clearCookies();
    }
  },
  { javaScriptEnabled: false },
);

test(
  "the read token is not taken for making changes",
  async (page) => {
    await signIn(page, "sesame");
    await page.goto("/watches");
    await page.getByRole("link", { name: "Sign in to make changes" }).click();
    await enter(page, "sesame");
    await page.getByText("That is the read token. Making changes needs the admin token.").waitFor();
  },
  { errorPages: true },
);

test("only the admin's session changes things, and only from our own pages", async (page) => {
  const data = { ecosystem: "npm", name: "demo" };
  const add = async (headers) => (await page.request.post("/api/v1/watches", { data, headers })).status();
  const ours = { "x-shipdiff-page": "true" };
  await signIn(page, "sesame");
  assert.equal(await add(ours), 401);
  await signIn(page, "admin");
  assert.equal(await add({}), 401);
  assert.equal(await add(ours), 201);

  for (const headers of [{ origin: "http://example.com" }, { origin: "null" }, { "sec-fetch-site": "same-site" }]) {
    for (const path of ["/sign-out", "/sign-in", "/updates/0/ticks"]) {
      assert.equal((await page.request.post(path, { headers, form: { token: "sesame" } })).status(), 403, path);
    }
  }
  assert.equal((await page.request.get("/api/v1/watches")).status(), 200);
});

test("programs still get a problem document, and the challenge of basic authentication", async (page) => {
  for (const path of ["/feed.atom", `/api/v1${DIFF}`]) {
    const headers = (await page.request.get(path, { headers: { accept: "text/html, */*" } })).headers();
    assert.deepEqual([headers["content-type"], headers["www-authenticate"]], ["application/problem+json", 'Basic realm="shipdiff"']);
    assert.equal((await page.request.get(path, { headers: { authorization: `Basic ${btoa(":sesame")}` } })).status(), 200);
  }
});
