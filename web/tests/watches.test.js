import assert from "node:assert/strict";

import { Webhook } from "standardwebhooks";

import { assertAccessible, signIn, site } from "./support/browser.js";
import { eventually, receiver } from "./support/service.js";

const withPage = site(() => {});

async function api(page, method, path, data) {
  const response = await page.request.fetch(`/api/v1/${path}`, { method, data, headers: { authorization: "Bearer admin" } });
  return response.status() === 204 ? undefined : response.json();
}

/** Each test starts signed in, and with no watch. */
const test = (name, body) =>
  withPage(name, async (page, source) => {
    await api(page, "POST", "watches/bulk", { action: "remove", filter: "" });
    await signIn(page);
    await body(page, source);
  }, { errorPages: true });

/** Gives the watch once it has its baseline. */
async function watch(page, source, name, notify = []) {
  source.publish(name, "1.0.0", {});
  const { id } = await api(page, "POST", "watches", { ecosystem: "npm", name, schedule: "1s", notify });
  await eventually(async () => (await api(page, "GET", `watches/${id}`)).last_poll_at);
  return api(page, "GET", `watches/${id}`);
}

const open = (page) => page.goto("/watches/packages");
const tab = (page, name) => page.getByRole("navigation", { name: "Watches" }).getByRole("link", { name }).click();
const button = (within, name) => within.getByRole("button", { name, exact: true });
const watchRow = (page, name) => page.locator("#watched .row", { has: page.getByRole("link", { name, exact: true }) });
const receiverRow = (page, { notify }) => page.locator(`#receiver-${notify[0].id}`);
const watched = async (page) => (await api(page, "GET", "watches")).watches;
const names = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}${index}`).join("\n");
const importPaused = (page, text, more) => api(page, "POST", "watches/import", { text, paused: true, ...more });

test("a double click removes one watch, which can be brought back, and a new secret stays on screen", async (page, source) => {
  const hook = await receiver();
  await importPaused(page, "first\nsecond");
  const before = await watched(page);
  await open(page);
  await button(watchRow(page, "first"), "Remove").dblclick({ delay: 150 });
  await page.getByText("Removed 1 watch.").waitFor();
  assert.deepEqual(await watched(page), before.slice(1));
  await page.locator("button:focus", { hasText: "Undo" }).dblclick();
  await page.getByText("Brought back 1 watch.").waitFor();
  assert.deepEqual(await watched(page), before);

  source.publish("third", "1.0.0", {});
  const form = page.locator("#add-watches");
  await form.getByLabel("Packages to watch").fill("third");
  await form.getByLabel("Send to").selectOption("new");
  await form.getByLabel("Address").fill(hook.url);
  await button(form, "Watch").dblclick({ delay: 150 });
  await button(watchRow(page, "third"), "Test").dblclick();
  await watchRow(page, "third").getByText("The test reached Webhook").waitFor();
  assert.equal(hook.requests.length, 1);
  new Webhook(await page.locator(".secrets code").innerText()).verify(hook.requests[0].body, hook.requests[0].headers);
  assert.ok(!(await page.content()).includes(hook.url));
  await assertAccessible(page);
});

test("alerts for a disabled receiver or a paused watch are listed, and sent once that is mended", async (page, source) => {
  const [gone, mended] = [Object.assign(await receiver(), { status: 410 }), await receiver()];
  const added = await watch(page, source, "lost", [{ kind: "webhook", url: gone.url }]);
  source.publish("lost", "1.0.1", {});
  await eventually(async () => (await api(page, "GET", `watches/${added.id}`)).notify[0].disabled);
  gone.status = 200;
  source.publish("lost", "1.0.2", {});
  await eventually(async () => (await api(page, "GET", "deliveries")).deliveries.length === 2);
  await page.goto("/watches/receivers");
  await page.locator(".row", { hasText: "lost 1.0.2" }).getByText("Held").waitFor();
  const row = receiverRow(page, added);
  await button(row, "Test").click();
  await row.getByText("real alerts are held").waitFor();
  await button(row, "Edit").click();
  await row.getByLabel("New address").fill(mended.url);
  await button(row, "Save").click();
  await row.getByText("Now sending 2 waiting alerts.").waitFor();
  await eventually(() => mended.requests.length === 2);

  let finishDownload;
  source.held.set("/lost/-/1.0.3.tgz", new Promise((resolve) => (finishDownload = resolve)));
  source.publish("lost", "1.0.3", {});
  await eventually(() => source.asked.has("/lost/-/1.0.3.tgz"));
  await tab(page, "Packages");
  await button(watchRow(page, "lost"), "Pause").click();
  await page.getByText("Paused 1 watch.").waitFor();
  finishDownload();
  await page.getByText("1 alert not delivered").click();
  await page.getByText("its watch is paused").waitFor();
  await tab(page, "Packages");
  await button(watchRow(page, "lost"), "Resume").click();
  await eventually(() => mended.requests.length === 3);
});

test("each action says what really happened", async (page, source) => {
  const [down, other] = [Object.assign(await receiver(), { status: 500 }), await receiver()];
  const added = await watch(page, source, "honest", [{ kind: "slack", url: down.url }]);
  source.publish("honest", "1.0.1", {});
  await eventually(async () => (await api(page, "GET", "deliveries")).deliveries.length);
  await page.goto("/watches/receivers");
  const alert = page.locator(".row", { hasText: "honest 1.0.1" });
  await alert.getByRole("button").click();
  await alert.getByText("Not delivered: it answered 500.").waitFor();
  down.status = 200;
  await alert.getByRole("button").click();
  await alert.getByText("Delivered.", { exact: true }).waitFor();

  const row = receiverRow(page, added);
  await button(row, "Edit").click();
  await button(row, "Save").click();
  await row.getByText("Nothing was changed.").waitFor();
  await row.getByLabel("New address").fill(other.url);
  await button(row, "Save").click();
  await row.getByText("Saved for 1 watch.").waitFor();
  assert.equal((await watched(page))[0].notify[0].kind, "slack");
  await row.getByLabel("Kind").selectOption("webhook");
  await button(row, "Save").click();
  await page.getByText("shown only now").waitFor();

  await tab(page, "Packages");
  const form = page.locator("#add-watches");
  await form.getByLabel("Packages to watch").fill("honest");
  await form.getByLabel("Send to").selectOption("new");
  await form.getByLabel("Address").fill(down.url);
  await form.getByLabel("Alert on").selectOption("high");
  await button(form, "Watch").click();
  await form.getByText("to 1 watch that you had already. “Alert on” was not applied to 1 watch").waitFor();
  assert.equal((await watched(page))[0].notify.length, 2);

  await tab(page, "Receivers");
  down.status = 410;
  source.publish("honest", "1.0.2", {});
  await button(page.locator(".row", { hasText: "honest 1.0.2" }), "Dismiss").click();
  await page.getByText("Dismissed.").waitFor();
  assert.deepEqual((await api(page, "GET", "deliveries")).deliveries, []);
});

test("300 watches and their receiver are changed together", async (page) => {
  const hook = await receiver();
  await importPaused(page, names("many", 300), { notify: [{ kind: "webhook", url: hook.url }] });
  await page.goto("/watches/receivers");
  const [row, bulk] = [receiverRow(page, (await watched(page))[0]), page.locator("#bulk")];
  await button(row, "Edit").click();
  await row.getByLabel("Make one for me").check();
  await button(row, "Save").click();
  await row.getByText("Saved for 300 watches.").waitFor();
  assert.equal(await page.locator(".secrets code").count(), 1);

  await page.getByText("Add a receiver").click();
  const form = page.locator("#add-receiver");
  await form.getByLabel("Name").fill("Second");
  await form.getByLabel("Address").fill(`${hook.url}/2`);
  await button(form, "Add").click();
  await form.getByText("Added Second.").waitFor();
  await tab(page, "Packages");
  await page.getByLabel("Select all 300").click();
  await bulk.getByLabel("New schedule").fill("2h");
  await bulk.getByLabel("New threshold").selectOption("high");
  await button(bulk, "Change").click();
  await bulk.getByText("Changed 300 watches.").waitFor();
  assert.ok((await watched(page)).every(({ schedule, min_severity }) => schedule === "2h" && min_severity === "high"));
  await bulk.getByLabel("Receiver for").selectOption("Second");
  const steps = { Attach: "Added the receiver to 300", Detach: "Took the receiver off 300", Pause: "300 were paused already", Remove: "Removed 300", Undo: "Brought back 300" };
  for (const [name, words] of Object.entries(steps)) {
    await button(bulk, name).click();
    await bulk.getByText(words).waitFor();
  }
  assert.equal((await watched(page)).filter(({ notify, paused }) => paused && notify.length === 1).length, 300);
});

test("a misspelled name and an ambiguous schedule are refused, and stay in the form", async (page, source) => {
  source.publish("spelled", "1.0.0", {});
  await open(page);
  await page.getByLabel("Packages to watch").fill("spelled\nspeled");
  await page.getByLabel("Send to").selectOption("new");
  await page.locator("#add-watches").getByLabel("Name").fill("Corrected");
  await page.locator("#add-watches").getByLabel("Address").fill((await receiver()).url);
  await page.locator("#add-watches").getByLabel("Schedule").fill("5M");
  await button(page, "Watch").click();
  await page.getByText("could mean minutes or months").waitFor();
  assert.ok((await api(page, "GET", "receivers")).receivers.every(({ name }) => name !== "Corrected"));
  await page.locator("#add-watches").getByLabel("Address").fill((await receiver()).url);
  await page.locator("#add-watches").getByLabel("Schedule").fill("5m");
  await button(page, "Watch").click();
  await page.getByText("not watched: speled.").waitFor();
  assert.equal(await page.getByLabel("Packages to watch").inputValue(), "speled");
  assert.match(await watchRow(page, "spelled").innerText(), /every 5 minutes[^]*next due (in|just now)/);
  await button(page, "Watch anyway").click();
  await watchRow(page, "speled").waitFor();
  assert.equal(await page.locator(".secrets code").count(), 1);
});

test("drafts, the selection and the session survive filtering, paging and reloading", async (page) => {
  await importPaused(page, `JSONStream\n${names("page", 60)}`);
  await open(page);
  await page.getByLabel("Packages to watch").fill("half-typed");
  await page.getByText("More watches").click();
  await watchRow(page, "page9").waitFor();
  assert.equal(await page.getByLabel("Packages to watch").inputValue(), "half-typed");
  await page.getByLabel("Filter watches").fill("jsonstream");
  const row = watchRow(page, "JSONStream");
  await row.waitFor();
  assert.equal(await page.locator("input:focus").inputValue(), "jsonstream");
  await page.getByLabel("Select JSONStream").check();
  await button(row, "Edit").click();
  await row.getByLabel("Schedule").fill("2h");
  await page.reload();
  await page.getByText("1 selected").waitFor();
  assert.equal(await page.getByLabel("Packages to watch").inputValue(), "half-typed");
  await button(row, "Save").click();
  await row.getByText("every 2 hours").waitFor();
  await page.getByLabel("Filter watches").fill("page5");
  await page.getByText("1 selected, 1 not shown here").waitFor();
  await page.getByLabel("Select all 11").click();
  await page.getByText(/· 11 selected$/).waitFor();
});

test("the inbox comes first, refreshes itself, and tells of every finding, a removal and a return", async (page, source) => {
  await watch(page, source, "story");
  await page.goto("/watches");
  const dependencies = Object.fromEntries(Array.from({ length: 8 }, (_, index) => [`d${index}`, `https://example.com/${index}.tgz`]));
  const publish = () => source.publish("story", "1.0.1", {}, { scripts: { install: "<b>x</b>" }, dependencies });
  publish();
  const event = page.locator(".event.high", { hasText: "story 1.0.1 was published" });
  await event.getByText(/^\d+ more$/).click();
  await event.getByText("the install hook is added: <b>x</b>").waitFor();
  assert.ok((await event.boundingBox()).y < 300);
  assert.doesNotMatch(await page.locator("main").innerText(), /`|needs-review|release\.published|\dT\d\d:/);

  const hasEvent = async (type) => (await api(page, "GET", "events")).events.some((event) => event.name === "story" && event.type === type);
  source.unpublish("story", "1.0.1");
  await eventually(() => hasEvent("release.removed"));
  publish();
  await page.locator("#events").getByText("story 1.0.1 is back after its removal").waitFor();
  assert.equal(await event.locator("details[open]").count(), 1);
  await assertAccessible(page);
  await page.locator("#events").getByRole("link", { name: "story 1.0.1 was removed" }).click();
  await page.getByRole("heading", { name: "story 1.0.1 was removed" }).waitFor();
  await page.getByRole("link", { name: "Read the copy that was kept" }).waitFor();
});

test("three high releases among sixty come first, and are resolved together with a note", async (page, source) => {
  await api(page, "POST", "events/resolve", { ids: (await api(page, "GET", "events?state=open")).events.map(({ id }) => id) });
  for (const name of ["busy0", "busy1", "busy2"]) await watch(page, source, name);
  for (let number = 0; number < 60; number += 1) source.publish(`busy${number % 3}`, `1.1.${number}`, {}, number < 3 ? { scripts: { install: "x" } } : {});
  await eventually(async () => (await api(page, "GET", "events?name=busy*")).events.length >= 60);
  await page.goto("/watches");
  await page.getByRole("link", { name: "3 high" }).waitFor();
  assert.equal(await page.locator(".event").count(), 3);
  await page.getByLabel("Search package names").fill("BUSY1");
  await eventually(async () => (await page.locator(".event").count()) === 1);
  await button(page, "Resolve…").click();
  await page.keyboard.type("<i>ours</i>\n");
  await page.getByText("Resolved 1 event.").waitFor();
  await page.getByLabel("Search package names").fill("");
  await page.getByLabel("Select all 2").click();
  await page.getByLabel("Note for the selected").fill("known");
  await button(page, "Resolve selected").click();
  await page.getByRole("heading", { name: "Nothing open" }).waitFor();
  await page.getByRole("link", { name: "Resolved", exact: true }).click();
  await page.getByText("<i>ours</i>").waitFor();
  await assertAccessible(page);
  await button(page.locator(".event", { hasText: "busy1" }), "Reopen").click();
  await page.getByRole("link", { name: "1 high" }).waitFor();
});

test("a removed watch is brought back from its list, and never beside its successor", async (page) => {
  await importPaused(page, "gone-a\ngone-b");
  await api(page, "POST", "watches/bulk", { action: "remove", filter: "gone-" });
  await importPaused(page, "gone-b");
  await page.goto("/watches/packages?filter=gone-");
  for (const [name, words] of [["gone-a", "Brought back 1 watch."], ["gone-b", "watched again already"]]) {
    await button(page.locator("#removed .row", { hasText: name }), "Bring back").click();
    await page.getByText(words).waitFor();
  }
  assert.deepEqual((await watched(page)).map(({ name }) => name), ["gone-a", "gone-b"]);
});

test("an alert that is delivered after Enable no longer says that it was not", async (page, source) => {
  const added = await watch(page, source, "enabled", [{ kind: "slack", url: (await receiver()).url }]);
  await api(page, "PATCH", `receivers/${added.notify[0].id}`, { disabled: true });
  source.publish("enabled", "1.0.1", {});
  await page.goto("/watches/receivers");
  await button(page.locator(".row", { hasText: "enabled 1.0.1" }), "Send again").click();
  await page.getByText("Not delivered: its receiver is disabled").waitFor();
  await button(receiverRow(page, added), "Enable").click();
  await page.getByText("Not delivered").first().waitFor({ state: "hidden" });
});

withPage("without scripts or a session the page reads, and offers to sign in", async (page) => {
  await importPaused(page, "readable");
  await page.goto("/watches/packages?filter=readable");
  await watchRow(page, "readable").getByText("Paused").waitFor();
  assert.equal(await page.getByRole("link", { name: "Sign in to make changes" }).getAttribute("href"), "/sign-in?next=/watches/packages%3Ffilter%3Dreadable");
  assert.equal(await page.locator("main button").count(), 0);
}, { javaScriptEnabled: false });
