import assert from "node:assert/strict";

import { assertAccessible, site } from "./support/browser.js";
import { eventually, receiver } from "./support/service.js";

const test = site((source) => source.publish("demo", "1.0.0", {}));

test(
  "watches are added, tested, edited, paused and removed on their page",
  async (page, source) => {
    const hook = await receiver();
    const press = (name) => page.getByRole("button", { name, exact: true }).first().click();
    const open = async () => {
      await page.goto("/watches");
      await page.getByLabel("Admin token").fill("admin");
    };
    const appears = (text) => eventually(() => open().then(() => page.getByText(text).count()));
    await page.goto("/watches");
    await page.getByLabel("Packages to watch").fill("demo\nmissing");
    await page.getByLabel("Schedule").fill("1s");
    await page.getByLabel("Receiver's address").fill(hook.url);
    await press("Watch");
    await page.getByText("this needs the admin token").waitFor();
    await page.getByLabel("Admin token").fill("admin");
    await press("Watch");
    await page.getByText("Added 2 of 2. Webhook secret, shown only now: whsec_").waitFor();
    await appears("has no package missing");
    await press("Remove");
    await page.getByText("has no package missing").waitFor({ state: "detached" });
    await appears("last poll");
    await press("Test");
    await page.getByText("Test of webhook: delivered.").waitFor();

    hook.status = 500;
    source.publish("demo", "1.0.1", {}, { scripts: { install: "<b>x</b>" } });
    await appears("it answered 500");
    await page.getByText("the install hook is added: <b>x</b>").waitFor();
    await assertAccessible(page);
    hook.status = 200;
    await press("Redeliver");
    await page.getByText("Failed deliveries").waitFor({ state: "detached" });

    await page.getByText("Edit").click();
    await page.locator(".row").getByLabel("Schedule").fill("2h");
    await press("Save");
    await page.getByText("2h · webhook").waitFor();
    await press("Pause");
    await page.getByRole("button", { name: "Resume" }).waitFor();
    assert.ok(!(await page.content()).includes(hook.url));
  },
  { errorPages: true },
);
