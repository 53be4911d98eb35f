// What `scripts/package` builds, installed by the real npm, pip and uv, outside the checkout and without cargo.
import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";

import { GIT_ENVIRONMENT } from "./support/forge.js";
import { readYaml } from "./support/runners.js";
import { BINARY, eventually, registry, scratch } from "./support/service.js";
import { verdaccio } from "./support/verdaccio.js";

const ROOT = join(import.meta.dirname, "../..");
const PLATFORM = `${process.platform}-${process.arch}`;
const LOCK = "lock old.json new.json --fail-on high";
const FIRST_IN_README = /^\$ shipdiff (.*)/m.exec(readFileSync(join(ROOT, "README.md"), "utf8"))[1];
const [packages, home, project] = [scratch(), scratch(), scratch()];
const packaged = (pattern) => join(packages, readdirSync(packages).find((name) => pattern.test(name)));
let source, ownRegistry, env;

/** Runs a line of bash in the project. The registry is in this process, so nothing may block. */
function shell(line, more = {}) {
  return new Promise((resolve) => {
    execFile("bash", ["-eo", "pipefail", "-c", line], { cwd: project, env: { ...env, ...more } }, (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr }));
  });
}

async function succeeds(line) {
  const { status, stdout, stderr } = await shell(line);
  assert.equal(status, 0, stderr);
  return stdout;
}

function start(t, line) {
  const child = spawn("bash", ["-c", `exec ${line}`], { cwd: project, env, detached: true, stdio: ["pipe", "pipe", "ignore"] });
  const stopGroup = () => {
    try {
      process.kill(-child.pid, "SIGKILL");
    } catch {
      // All of them have ended.
    }
  };
  t.after(stopGroup);
  return child;
}

async function serving(t, command) {
  const child = start(t, `${command} serve --listen 127.0.0.1:0`);
  const [line] = await once(createInterface(child.stdout), "line");
  return { child, url: line.split(" ").at(-1) };
}

async function reviewsAndServes(t, command) {
  const { status, stdout, stderr } = await shell(`${command} ${LOCK}`);
  assert.equal(status, 1, stderr);
  assert.match(stdout, /demo 1\.0\.0 → 1\.0\.1[^]*high install-script/);
  assert.match(await succeeds(`cd upgraded && ${command.replace(/^by-pip/, "../by-pip")} ${FIRST_IN_README}`), /1 package changed\. +Trust: 1 to decide/);
  const { url } = await serving(t, command);
  assert.equal((await fetch(`${url}/api/v1/npm/demo/1.0.0/1.0.1`)).status, 200);
  assert.match(await (await fetch(`${url}/npm/demo/1.0.0/1.0.1`)).text(), /<!doctype html>[^]*postinstall/i);
}

before(async () => {
  // Its symbols are half of an unoptimised binary, which is compressed and unpacked many times here.
  const stripped = join(scratch(), "shipdiff");
  execFileSync("strip", ["-o", stripped, BINARY]);
  execFileSync(join(ROOT, "scripts/package"), ["--binary", stripped, "--out", packages], { stdio: ["ignore", "ignore", "inherit"] });
  [source, ownRegistry] = [await registry(), await verdaccio()];
  source.publish("demo", "1.0.0", { "index.js": "" });
  source.publish("demo", "1.0.1", { "index.js": "many();\n".repeat(50_000) }, { scripts: { postinstall: "node index.js" } });
  for (const [name, version] of Object.entries({ old: "1.0.0", new: "1.0.1" })) {
    writeFileSync(join(project, `${name}.json`), JSON.stringify({ lockfileVersion: 3, packages: { "": {}, "node_modules/demo": { version } } }));
  }
  writeFileSync(join(home, ".npmrc"), `registry=http://${ownRegistry.host}/\n//${ownRegistry.host}/:_authToken=${ownRegistry.token}\nupdate-notifier=false\naudit=false\n`);
  // A version manager's `python3` would look for its Pythons in the other home.
  const python = dirname(execFileSync("python3", ["-c", "import sys; print(sys.executable)"], { encoding: "utf8" }));
  const folders = [python, ...process.env.PATH.split(delimiter)].filter((folder) => !existsSync(join(folder, "cargo")));
  env = { PATH: folders.join(delimiter), HOME: home, UV_OFFLINE: "1", UV_PYTHON_DOWNLOADS: "never", ...GIT_ENVIRONMENT, ...source.environment };
  for (const file of [packaged(/-\w+-\w+-[\d.]+\.tgz$/), packaged(/^shipdiff-[\d.]+\.tgz$/)]) await succeeds(`npm publish ${file}`);
  await succeeds("npm install --ignore-scripts --prefix installed shipdiff");
  await succeeds("git init upgraded && cd upgraded && cp ../old.json package-lock.json && git add . && git commit -m Start && cp ../new.json package-lock.json");
});

after(() => [source, ownRegistry].forEach((server) => server?.stop()));

const LAUNCHER = "installed/node_modules/.bin/shipdiff";

test("npx reviews a lockfile and serves the page", (t) => reviewsAndServes(t, "npx --yes shipdiff"));

test("so does uvx", (t) => reviewsAndServes(t, `uvx --from ${packaged(/\.whl$/)} shipdiff`));

test("so does the wheel that pip installs", async (t) => {
  await succeeds(`python3 -m pip install --no-index --disable-pip-version-check --target by-pip ${packaged(/\.whl$/)}`);
  await reviewsAndServes(t, "by-pip/bin/shipdiff");
});

test("no package has an install script, and the checksums cover every file", () => {
  for (const name of ["shipdiff", `@shipdiff/${PLATFORM}`]) {
    assert.equal(JSON.parse(readFileSync(join(project, "installed/node_modules", name, "package.json"))).scripts, undefined);
  }
  const checked = execFileSync("sha256sum", ["--check", "SHA256SUMS"], { cwd: packages, encoding: "utf8" });
  assert.equal(checked.match(/: OK$/gm).length, readdirSync(packages).length - 1);
});

test("the launcher passes on exit statuses, pipes and named descriptors", async () => {
  const direct = await shell(`${BINARY} ${LOCK}`);
  for (const sides of ["/dev/stdin new.json < old.json", "<(cat old.json) <(cat new.json)", "/dev/fd/4 /dev/fd/11 4< old.json 11< new.json"]) {
    const { status, stdout } = await shell(`${LAUNCHER} lock --fail-on high ${sides}`);
    assert.deepEqual({ status, stdout }, { status: 1, stdout: direct.stdout }, sides);
  }
  const refused = await shell(`${LAUNCHER} diff 'no such@@'`);
  assert.deepEqual([refused.status, refused.stdout, refused.stderr.slice(0, 6)], [2, "", "error:"]);
  // The patch is larger than a pipe holds, and its reader is late, or leaves early.
  for (const reader of ["(sleep 0.3; cksum)", "head -n 1"]) {
    const patch = (command) => shell(`${command} diff demo@1.0.0 1.0.1 | ${reader}`);
    assert.deepEqual(await patch(LAUNCHER), await patch(BINARY));
  }
});

test("a signal to the launcher stops the service in good order", async (t) => {
  for (const signal of ["SIGTERM", "SIGINT"]) {
    const { child, url } = await serving(t, LAUNCHER);
    child.kill(signal);
    assert.deepEqual(await once(child, "exit"), [0, null]);
    await assert.rejects(fetch(url));
  }
});

test("the launcher dies of the signal that ends the binary", async (t) => {
  source.held.set("/slow", new Promise(() => {}));
  for (const signal of ["SIGTERM", "SIGUSR1", "SIGUSR2", "SIGALRM"]) {
    source.asked.delete("/slow");
    const child = start(t, `${LAUNCHER} diff slow@1.0.0 1.0.1`);
    await eventually(() => source.asked.get("/slow"));
    child.kill(signal);
    assert.deepEqual(await once(child, "exit"), [null, signal]);
  }
});

test("without its platform package the launcher says so", async () => {
  await succeeds("npm install --omit optional --prefix bare shipdiff");
  const { status, stderr } = await shell("bare/node_modules/.bin/shipdiff --version");
  assert.equal(status, 2);
  assert.match(stderr, new RegExp(`@shipdiff/${PLATFORM}, which holds the binary, is not installed`));
});

/** Runs both steps of the GitHub Action, with a `gh` whose release is what was packaged. */
async function action(inputs, attestationStatus = 0, isPrivate = false) {
  const runner = scratch();
  mkdirSync(join(runner, "bin"));
  const gh = `#!/bin/sh\necho "$*" >> ${runner}/asked\ncase $1 in release) cp "${packages}/$7" .;; api) echo ${isPrivate};; *) exit ${attestationStatus};; esac\n`;
  writeFileSync(join(runner, "bin/gh"), gh, { mode: 0o755 });
  const [install, run] = readYaml("action.yml").runs.steps.map((step) => step.run);
  const outcome = await shell(`${install}\nPATH=$(cat "$GITHUB_PATH"):$PATH\n${run}`, {
    PATH: `${runner}/bin:${env.PATH}`,
    RUNNER_OS: process.platform === "linux" ? "Linux" : "macOS",
    RUNNER_ARCH: process.arch.toUpperCase(),
    RUNNER_TEMP: runner,
    GITHUB_ACTION_PATH: ROOT,
    GITHUB_PATH: join(runner, "path"),
    GITHUB_OUTPUT: join(runner, "output"),
    REPOSITORY: "owner/shipdiff",
    VERSION: "1.2.3",
    SHA256: "",
    ARGS: LOCK.replace(" --", "\n--"),
    ...inputs,
  });
  const read = (name) => (existsSync(join(runner, name)) ? readFileSync(join(runner, name), "utf8") : "");
  return { ...outcome, asked: read("asked"), path: read("path"), report: read("output").trim().split("=")[1] };
}

test("the action verifies a release, runs it, and keeps its report from the runner's commands", async () => {
  const { status, stdout, asked, report } = await action({});
  assert.equal(status, 1);
  assert.match(asked, /attestation verify .* --source-ref refs\/tags\/v1\.2\.3 --signer-workflow owner\/shipdiff\//);
  assert.match(stdout, /^::stop-commands::(\w{32})\n[^]*high install-script[^]*\n::\1::\n$/);
  assert.match(readFileSync(report, "utf8"), /^1 package changed/);
});

test("the action installs nothing that fails its check", async () => {
  const cases = [[{}, /No attestation shows .* from the tag v1\.2\.3\.\n/], [{ SHA256: "0".repeat(64) }, /does not list/], [{ VERSION: "latest" }, /must name one release/]];
  for (const [inputs, message] of cases) {
    const { status, stdout, path } = await action(inputs, 1);
    assert.deepEqual([status, path], [2, ""]);
    assert.match(stdout, message);
  }
});

test("a private repository's release, which has no attestation, is installed by its hash and not without", async () => {
  const refused = await action({}, 1, true);
  assert.deepEqual([refused.status, refused.path], [2, ""]);
  assert.match(refused.stdout, /only on Enterprise Cloud.*the input 'sha256'/);
  const digest = createHash("sha256").update(readFileSync(packaged(/\.tar\.gz$/))).digest("hex");
  const pinned = await action({ SHA256: digest, ARGS: "--version" }, 1, true);
  assert.equal(pinned.status, 0);
  assert.doesNotMatch(pinned.asked, /attestation/);
});
