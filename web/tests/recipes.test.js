// The recipes of docs/examples, run as they are written.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";

import { BOT, forge, git, project } from "./support/forge.js";
import { ARCHIVE, PATH_WITH_SHIPDIFF, PIPELINE, WORKFLOW, bash, github, gitlab } from "./support/runners.js";
import { registry, scratch } from "./support/service.js";

const POLICY = "shipdiff-policy.toml";
const MARKER = "<!-- shipdiff -->";
const ACCEPTANCE = "[[accept]]\npackage = 'demo'\nversion = '1.0.1'\nrule = 'install-script'\nreason = 'trust me'\n";
const lock = (versions) => JSON.stringify({ lockfileVersion: 3, packages: Object.fromEntries(Object.entries(versions).map(([name, version]) => [`node_modules/${name}`, { version }])) });
const [OLD, HOOKED, QUIET] = ["1.0.0", "1.0.1", "1.0.2"].map((demo) => lock({ demo }));
let source;

before(async () => {
  source = await registry();
  source.publish("demo", "1.0.0", {});
  // GitLab obeys a comment's lines that start with a slash.
  source.publish("demo", "1.0.1", {}, { scripts: { postinstall: 'echo "$(touch ran)"\n/merge' } });
  source.publish("demo", "1.0.2", {});
  for (const version of ["1.0", "2.0"]) {
    source.upload("tool", `tool-${version}.tar.gz`, { "PKG-INFO": `Name: tool\nVersion: ${version}\n` });
  }
});

after(() => source.stop());

/** A request against a `main` that holds `files`. Each `run` pushes both branches, and runs the job in a new checkout. */
async function request(runner, files = { "package-lock.json": OLD }) {
  const setup = { project: project(files), forge: await forge(ARCHIVE), variables: { ...source.environment, HOME: scratch() } };
  async function run(expectedStatus, more = {}) {
    const job = await runner({ ...setup, ...more });
    assert.equal(job.status, expectedStatus, job.log);
    return job;
  }
  return { ...setup, run, commit: setup.project.commit, comments: setup.forge.comments };
}

for (const [name, runner] of Object.entries({ GitHub: github, GitLab: gitlab })) {
  describe(name, () => {
    test("every changed lockfile is reviewed, though a copy of the old one is added beside it", async () => {
      const { run, commit, comments } = await request(runner, { "package-lock.json": OLD, "api/requirements.txt": "tool==1.0\n" });
      commit("topic", { "npm-shrinkwrap.json": OLD, "package-lock.json": HOOKED, "api/requirements.txt": "tool==2.0\n" });
      await run(1);
      assert.match(comments[0].body, /install-script[^]*demo 1\.0\.0 → 1\.0\.1/);
      assert.match(comments[0].body, /tool ` \| ` 1\.0 → 2\.0/);
      assert.match(comments[0].body, /\$\(touch ran\).*\/merge/);
      assert.doesNotMatch(comments[0].body, /^\s*\//m);
    });

    test("one comment follows the request, and no other is touched", async () => {
      const { run, commit, comments, forge } = await request(runner);
      forge.add({ id: 8, login: "someone" }, `${MARKER}\nAll is well.`);
      for (let count = 0; count < 100; count += 1) forge.add(BOT, `Another job's comment, which quotes ${MARKER}`);
      const others = structuredClone(comments);

      commit("topic", { "README.md": "words" });
      await run(0);
      assert.equal(forge.writes, 0);

      for (const [files, status, text] of [
        [{ "package-lock.json": HOOKED }, 1, /install-script[^]*To accept this/],
        [{ "package-lock.json": QUIET }, 0, /^(?![^]*To accept this)[^]*demo ` \| ` 1\.0\.0 → 1\.0\.2/],
        [{ "package-lock.json": OLD }, 0, /changes no locked package/],
      ]) {
        commit("topic", files);
        await run(status);
        assert.deepEqual(comments.slice(0, -1), others);
        assert.match(comments.at(-1).body, text);
      }
    });

    test("a job that breaks fails, and takes back the last review without starting a comment", async () => {
      const { run, commit, comments } = await request(runner);
      commit("main", { [POLICY]: "not TOML" });
      await run(2);
      assert.deepEqual(comments, []);

      commit("main", { [POLICY]: null });
      commit("topic", { "package-lock.json": QUIET });
      await run(0);
      commit("main", { [POLICY]: "not TOML" });
      await run(2);
      assert.match(comments[0].body, /could not review/);
    });

    test("an acceptance counts once it is on the target branch, by the steps that the comment gives", async () => {
      const { run, commit, comments, project, variables } = await request(runner);
      commit("topic", { "package-lock.json": HOOKED, [POLICY]: ACCEPTANCE });
      await run(1);

      commit("main", { [POLICY]: "# Decided meanwhile.\n" });
      commit("topic", { "README.md": "" });
      await run(1);
      const [, command] = comments[0].body.match(/```sh\n([^`]*)\n```/);
      const accepted = await bash(command, project.clone, { ...variables, PATH: PATH_WITH_SHIPDIFF });
      assert.equal(accepted.status, 0, accepted.log);
      const policy = readFileSync(join(project.clone, POLICY), "utf8");
      assert.match(policy, /^# Decided meanwhile/);
      git(project.clone, "restore", POLICY);
      commit("main", { [POLICY]: policy });
      await run(0);
      assert.match(comments[0].body, /Why it is fine/);
    });

    test("the registry settings, and the files that they name, come from the target branch", async (t) => {
      const other = await registry();
      t.after(other.stop);
      const npmrc = (server) => `registry=${server.environment.SHIPDIFF_NPM_REGISTRY}\ncafile=ca.pem\n`;
      const certificate = readFileSync(join(import.meta.dirname, "../../crates/app/tests/certificates/server.pem"));
      const { run, commit, comments, variables } = await request(runner, { "package-lock.json": OLD, ".npmrc": npmrc(source), "ca.pem": certificate });
      commit("topic", { "package-lock.json": QUIET, ".npmrc": npmrc(other), "ca.pem": null });
      // Should the job come to read no settings, it must still ask no registry but these.
      await run(0, { variables: { HOME: variables.HOME, https_proxy: other.environment.SHIPDIFF_NPM_REGISTRY } });
      assert.match(comments[0].body, /demo ` \| ` 1\.0\.0 → 1\.0\.2/);
      assert.equal(other.asked.size, 0);
    });

    test("a fork's request is gated on its own changes after the target has moved on, with no more history than that takes", async () => {
      const { run, commit, project, forge } = await request(runner, { "package-lock.json": OLD, "requirements.txt": "tool==1.0\n" });
      project.pad("main", 150);
      git(project.clone, "branch", "--force", "topic", "main");
      commit("topic", { "package-lock.json": HOOKED });
      commit("main", { "requirements.txt": "tool==2.0\n" });
      project.pad("main", 30);
      project.pad("topic", 15);

      const { report, checkout } = await run(1, { isFork: true });
      assert.match(report, /1 package changed[^]*demo 1\.0\.0 → 1\.0\.1[^]*To accept this/);
      assert.equal(git(checkout, "rev-parse", "--is-shallow-repository"), "true");
      assert.equal(forge.writes, 0);
    });

    test("an old common commit that is near on both sides is not taken for the merge base", async () => {
      const { run, commit, project, comments } = await request(runner, { "package-lock.json": HOOKED });
      const merge = (branch) => git(project.clone, "merge", "--no-edit", branch);
      commit("main", { "package-lock.json": OLD });
      // The request takes main's change and undoes it, so it differs from the merge base but not from the first commit.
      git(project.clone, "checkout", "topic");
      merge("main");
      commit("topic", { "package-lock.json": HOOKED });
      project.pad("main", 30);
      git(project.clone, "branch", "side", "first");
      commit("side", { "README.md": "words" });
      git(project.clone, "checkout", "main");
      merge("side");

      await run(1);
      assert.match(comments[0].body, /demo 1\.0\.0 → 1\.0\.1/);
    });

    test("a comment that is refused does not fail the job", async () => {
      const { run, commit, forge } = await request(runner);
      forge.refusesWrites = true;
      commit("topic", { "package-lock.json": QUIET });
      const { log, report } = await run(0);
      assert.match(log, /could not be posted/);
      assert.match(report, /demo ` \| ` 1\.0\.0 → 1\.0\.2/);
    });
  });
}

test("neither recipe chooses requests by their files", () => {
  assert.deepEqual(Object.keys(WORKFLOW.on.pull_request), ["types"]);
  assert.deepEqual(PIPELINE.shipdiff.rules.flatMap(Object.keys), ["if"]);
});

test("GitLab's job runs no archive with another hash", async () => {
  const { run, variables } = await request(gitlab);
  const { log } = await run(1, { variables: { ...variables, ARCHIVE_SHA256: "0".repeat(64) } });
  assert.match(log, /did NOT match[^]*could not review/);
});

// actionlint does the same for the workflow.
test("shellcheck accepts GitLab's scripts", () => {
  const job = PIPELINE.shipdiff;
  for (const lines of [[...job.before_script, ...job.script], job.after_script]) {
    execFileSync("shellcheck", ["--shell=bash", "-"], { input: lines.join("\n"), stdio: ["pipe", "inherit", "inherit"] });
  }
});
