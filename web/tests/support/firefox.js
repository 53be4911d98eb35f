// Drives a stock Firefox through WebDriver BiDi, with the few calls of Playwright's `Page` that the position tests use.
// Playwright's own driver needs commands that Firefox ESR lacks.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";

import bundle from "playwright-core/lib/utilsBundle";

import { scratch } from "./service.js";

const candidates = process.env.PATH.split(delimiter).flatMap((folder) => ["firefox-esr", "firefox"].map((name) => join(folder, name)));
export const FIREFOX = process.env.FIREFOX ?? candidates.find(existsSync);

/** On top of those that its remote agent sets, so that Firefox talks to nothing but the service under test. */
const OFFLINE = {
  "app.normandy.enabled": false,
  "app.shield.optoutstudies.enabled": false,
  "app.update.auto": false,
  "app.update.disabledForTesting": true,
  "browser.newtabpage.enabled": false,
  "browser.region.network.url": "",
  "browser.region.update.enabled": false,
  "browser.safebrowsing.malware.enabled": false,
  "browser.safebrowsing.phishing.enabled": false,
  "browser.startup.homepage_override.mstone": "ignore",
  "browser.topsites.contile.enabled": false,
  "datareporting.healthreport.uploadEnabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "datareporting.usage.uploadEnabled": false,
  "dom.push.connection.enabled": false,
  "extensions.blocklist.enabled": false,
  "extensions.systemAddon.update.enabled": false,
  "extensions.update.enabled": false,
  "media.gmp-manager.updateEnabled": false,
  "messaging-system.rsexperimentloader.enabled": false,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "network.dns.disabled": true,
  "network.proxy.type": 0,
  "network.trr.mode": 5,
  "services.settings.server": "data:,#remote-settings-dummy/v1",
  "telemetry.fog.test.localhost_port": -1,
  "toolkit.telemetry.enabled": false,
  "toolkit.telemetry.server": "",
  "toolkit.telemetry.unified": false,
};

async function connect(child) {
  let address;
  for await (const line of createInterface(child.stderr)) {
    address = /WebDriver BiDi listening on (ws:\S+)/.exec(line)?.[1];
    if (address) break;
  }
  if (!address) throw new Error("Firefox ended before it listened for WebDriver BiDi");
  child.stderr.resume();
  const socket = new bundle.ws(`${address}/session`);
  await once(socket, "open");
  socket.on("message", (data) => {
    const message = JSON.parse(data);
    socket.emit(message.type === "event" ? message.method : `answer ${message.id}`, message);
  });
  // Closing the browser may reset the connection.
  socket.on("error", () => {});
  let lastId = 0;
  async function send(method, params) {
    const id = (lastId += 1);
    socket.send(JSON.stringify({ id, method, params }));
    const [answer] = await once(socket, `answer ${id}`, { signal: AbortSignal.timeout(60_000) });
    if (answer.type === "error") throw new Error(`${method}: ${answer.message}`);
    return answer.result;
  }
  await send("session.new", { capabilities: {} });
  await send("session.subscribe", { events: ["log.entryAdded"] });
  return { socket, send };
}

async function newPage({ socket, send }, baseURL) {
  const { userContext } = await send("browser.createUserContext", {});
  const { context } = await send("browsingContext.create", { type: "tab", userContext });
  const act = (source) => send("input.performActions", { context, actions: [{ id: source.type, ...source }] });
  const errors = [];
  const noteError = ({ params }) => params.source.context === context && params.level === "error" && errors.push(params.text);
  socket.on("log.entryAdded", noteError);
  let pointer = { x: 0, y: 0 };
  return {
    errors,
    goto: (path) => send("browsingContext.navigate", { context, url: baseURL + path, wait: "complete" }),
    reload: () => send("browsingContext.reload", { context, wait: "complete" }),
    goBack: () => send("browsingContext.traverseHistory", { context, delta: -1 }),
    setViewportSize: (viewport) => send("browsingContext.setViewport", { context, viewport }),
    async evaluate(body, argument) {
      const expression = `(async () => JSON.stringify(await (${body})(${JSON.stringify(argument)})))()`;
      const { result, exceptionDetails } = await send("script.evaluate", { expression, target: { context }, awaitPromise: true });
      if (exceptionDetails) throw new Error(exceptionDetails.text);
      return result.value && JSON.parse(result.value);
    },
    keyboard: { type: (text) => act({ type: "key", actions: [...text.replaceAll("\n", "\uE007")].flatMap((value) => [{ type: "keyDown", value }, { type: "keyUp", value }]) }) },
    mouse: {
      move: (x, y) => (pointer = { x, y }),
      click: (x, y) => act({ type: "pointer", actions: [{ type: "pointerMove", x, y }, { type: "pointerDown", button: 0 }, { type: "pointerUp", button: 0 }] }),
      wheel: (deltaX, deltaY) => act({ type: "wheel", actions: [{ type: "scroll", ...pointer, deltaX, deltaY }] }),
    },
    async close() {
      socket.off("log.entryAdded", noteError);
      await send("browser.removeUserContext", { userContext });
    },
  };
}

export async function launchFirefox() {
  const profile = scratch();
  const preferences = Object.entries(OFFLINE).map(([name, value]) => `user_pref(${JSON.stringify(name)}, ${JSON.stringify(value)});\n`);
  writeFileSync(join(profile, "user.js"), preferences.join(""));
  // The last variable lets a release build take the preference that turns off its remote settings.
  const env = { ...process.env, HOME: profile, MOZ_CRASHREPORTER_DISABLE: "1", MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" };
  const child = spawn(FIREFOX, ["--headless", "--no-remote", "--remote-debugging-port=0", "--profile", profile], { env, stdio: ["ignore", "ignore", "pipe"] });
  process.on("exit", () => child.kill());
  const session = await connect(child);
  return {
    newPage: (baseURL) => newPage(session, baseURL),
    async close() {
      await Promise.all([once(child, "exit"), session.send("browser.close", {}).catch(() => child.kill())]);
    },
  };
}
