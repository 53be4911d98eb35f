// A real private registry, published to by the real npm.
import assert from "node:assert/strict";
import { fork, spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";

import { BINARY, scratch } from "./support/service.js";

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

test("an authenticated Verdaccio works with a token and with a password", async (t) => {
  const [folder, home, project, host] = [scratch(), scratch(), scratch(), `127.0.0.1:${await freePort()}`];
  const access = { access: "$authenticated", publish: "$authenticated" };
  const config = { storage: "storage", auth: { htpasswd: { file: "htpasswd" } }, packages: { "**": access }, log: { level: "fatal" } };
  writeFileSync(join(folder, "config.yaml"), JSON.stringify(config));
  const verdaccio = fork(join(import.meta.dirname, "../node_modules/verdaccio/bin/verdaccio"), ["-c", join(folder, "config.yaml"), "-l", host], { execArgv: [], stdio: "ignore" });
  t.after(() => verdaccio.kill());
  await once(verdaccio, "message");

  const user = { method: "PUT", headers: { "content-type": "application/json" }, body: JSON.stringify({ name: "tester", password: "sesame" }) };
  const { token } = await (await fetch(`http://${host}/-/user/org.couchdb.user:tester`, user)).json();
  const run = (auth, program, ...args) => {
    writeFileSync(join(home, ".npmrc"), `@team:registry=http://${host}/\n//${host}/:${auth}\nupdate-notifier=false\n`);
    return spawnSync(program, args, { cwd: project, encoding: "utf8", env: { PATH: process.env.PATH, HOME: home } });
  };
  for (const version of ["1.0.0", "1.0.1"]) {
    writeFileSync(join(project, "package.json"), JSON.stringify({ name: "@team/secret", version }));
    writeFileSync(join(project, "index.js"), `release("${version}");\n`);
    assert.equal(run(`_authToken=${token}`, "npm", "publish").status, 0);
  }
  for (const auth of [`_authToken=${token}`, `_auth=${btoa("tester:sesame")}`]) {
    assert.match(run(auth, BINARY, "diff", "@team/secret@1.0.0", "1.0.1").stdout, /-release\("1.0.0"\);\n\+release\("1.0.1"\);/);
  }
  const refused = run("_authToken=wrong", BINARY, "diff", "@team/secret@1.0.0", "1.0.1");
  assert.equal(refused.status, 2);
  assert.match(refused.stderr, /401/);
});
