// A real private registry.
import { fork } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";

import { scratch } from "./service.js";

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** It has no uplink, and serves only the user `tester`, whose password is `sesame`. */
export async function verdaccio() {
  const [folder, host] = [scratch(), `127.0.0.1:${await freePort()}`];
  const access = { access: "$authenticated", publish: "$authenticated" };
  const config = { storage: "storage", max_body_size: "500mb", auth: { htpasswd: { file: "htpasswd" } }, packages: { "**": access }, log: { level: "fatal" } };
  writeFileSync(join(folder, "config.yaml"), JSON.stringify(config));
  const child = fork(join(import.meta.dirname, "../../node_modules/verdaccio/bin/verdaccio"), ["-c", join(folder, "config.yaml"), "-l", host], { execArgv: [], stdio: "ignore" });
  await once(child, "message");

  const user = { method: "PUT", headers: { "content-type": "application/json" }, body: JSON.stringify({ name: "tester", password: "sesame" }) };
  const { token } = await (await fetch(`http://${host}/-/user/org.couchdb.user:tester`, user)).json();
  return { host, token, stop: () => child.kill() };
}
