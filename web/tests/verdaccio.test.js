// A real private registry, published to by the real npm.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Webhook } from "standardwebhooks";

import { BINARY, eventually, receiver, registry, scratch, serve } from "./support/service.js";
import { verdaccio } from "./support/verdaccio.js";

async function startVerdaccio(t) {
  const [home, project, { host, token, stop }] = [scratch(), scratch(), await verdaccio()];
  t.after(stop);
  const run = (auth, program, ...args) => {
    writeFileSync(join(home, ".npmrc"), `@team:registry=http://${host}/\n//${host}/:${auth}\nupdate-notifier=false\n`);
    return spawnSync(program, args, { cwd: project, encoding: "utf8", env: { PATH: process.env.PATH, HOME: home } });
  };
  const publish = (version, fields) => {
    writeFileSync(join(project, "package.json"), JSON.stringify({ name: "@team/secret", version, ...fields }));
    writeFileSync(join(project, "index.js"), `release("${version}");\n`);
    assert.equal(run(`_authToken=${token}`, "npm", "publish", "--ignore-scripts").status, 0);
  };
  return { home, token, run, publish };
}

/** Watches a package, calls `change` once its baseline is set, and gives the event that the official library verifies. */
async function verifiedEvent(t, environment, watch, change) {
  const [service, hook, secret] = [await serve(environment), await receiver(), `whsec_${btoa("twenty-four bytes of key")}`];
  t.after(service.stop);
  const body = JSON.stringify({ ...watch, schedule: "1s", notify: [{ kind: "webhook", url: hook.url, secret }] });
  await fetch(`${service.url}/api/v1/watches`, { method: "POST", headers: { authorization: "Bearer admin", "content-type": "application/json" }, body });
  await eventually(async () => (await (await fetch(`${service.url}/api/v1/watches/1`)).json()).last_poll_at);
  change();
  const request = await eventually(() => hook.requests[0]);
  const { data } = new Webhook(secret).verify(request.body, request.headers);
  assert.match(await (await fetch(data.url)).text(), new RegExp(data.findings[0].rule));
  return `${data.type} ${data.version} ${data.findings[0].rule}`;
}

test("a publish to Verdaccio leads to a signed webhook with its findings and a working link", async (t) => {
  const { home, publish } = await startVerdaccio(t);
  publish("1.0.0");
  const change = () => publish("1.0.1", { scripts: { postinstall: "node index.js" } });
  assert.equal(await verifiedEvent(t, { HOME: home }, { ecosystem: "npm", name: "@team/secret" }, change), "release.published 1.0.1 install-script");
});

test("so does a file added to an old Python release", async (t) => {
  const index = await registry();
  t.after(index.stop);
  index.upload("snake", "snake-1.0.tar.gz", { "m.py": "" });
  const change = () => index.upload("snake", "snake-1.0-py3-none-any.whl", { "late.pth": "import this" });
  assert.equal(await verifiedEvent(t, index.environment, { ecosystem: "pypi", name: "snake" }, change), "artifact.added 1.0 startup-hook");
});

test("an authenticated Verdaccio works with a token and with a password", async (t) => {
  const { token, run, publish } = await startVerdaccio(t);
  publish("1.0.0");
  publish("1.0.1");
  for (const auth of [`_authToken=${token}`, `_auth=${btoa("tester:sesame")}`]) {
    assert.match(run(auth, BINARY, "diff", "@team/secret@1.0.0", "1.0.1").stdout, /-release\("1.0.0"\);\n\+release\("1.0.1"\);/);
  }
  const refused = run("_authToken=wrong", BINARY, "diff", "@team/secret@1.0.0", "1.0.1");
  assert.equal(refused.status, 2);
  assert.match(refused.stderr, /401/);
});
