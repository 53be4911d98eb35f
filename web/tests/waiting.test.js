import { test } from "node:test";

import { assertAccessible, launch } from "./support/browser.js";
import { registry, serve } from "./support/service.js";

// A browser sends no `Sec-Fetch-Mode` over plain HTTP to a name other than localhost. This one is mapped to loopback.
const HOST = "shipdiff.test";

test("over plain HTTP on a host name, the waiting page names the package and opens by itself", async (context) => {
  const source = await registry();
  const [service, browser] = await Promise.all([serve({ ...source.environment, SHIPDIFF_PUBLIC_URL: `http://${HOST}` }), launch([`--host-resolver-rules=MAP ${HOST} 127.0.0.1`, "--no-proxy-server"])]);
  context.after(() => Promise.all([browser.close(), service.stop(), source.stop()]));

  async function wait(name, path, heading, javaScriptEnabled) {
    for (const version of ["1.0.0", "1.1.0"]) source.publish(name, version, { "arrived.js": `run(${version[2]});\n` });
    let release;
    source.held.set(`/${name}/-/1.1.0.tgz`, new Promise((resolve) => (release = resolve)));
    const page = await browser.newPage({ javaScriptEnabled });
    await page.goto(`${service.url.replace("127.0.0.1", HOST)}/npm/${name}/${path}`);
    await page.getByRole("heading", { name: heading }).waitFor();
    if (javaScriptEnabled) await assertAccessible(page);
    release();
    await page.getByText("arrived.js").first().waitFor({ state: "attached" });
  }

  await Promise.all([
    wait("slow", "1.0.0/1.1.0", "Comparing slow 1.0.0 → 1.1.0", true),
    wait("plain", "prev/1.1.0", "Comparing plain 1.1.0 with the release before it", false),
    wait("large", "-/1.1.0", "Opening large 1.1.0", true),
  ]);
});
