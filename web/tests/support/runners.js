// Runs the jobs of docs/examples as each forge's runner does: the YAML's own scripts, in a checkout of one commit.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";

import yaml from "js-yaml";

import { GIT_ENVIRONMENT, TOKEN, git } from "./forge.js";
import { BINARY, scratch } from "./service.js";

export const readYaml = (path) => yaml.load(readFileSync(join(import.meta.dirname, "../../..", path), "utf8"));

export const WORKFLOW = readYaml("docs/examples/github-actions.yml");
export const PIPELINE = readYaml("docs/examples/gitlab-ci.yml");

/** A release's archive. It holds a script that starts the binary, which would take seconds to pack and unpack. */
export const ARCHIVE = join(scratch(), "archive.tar.gz");
writeFileSync(join(dirname(ARCHIVE), "shipdiff"), `#!/bin/sh\nexec '${BINARY}' "$@"\n`, { mode: 0o755 });
execFileSync("tar", ["-czf", ARCHIVE, "-C", dirname(ARCHIVE), "shipdiff"]);

export const PATH_WITH_SHIPDIFF = dirname(ARCHIVE) + delimiter + process.env.PATH;

/** The servers are in this process, so nothing may block. */
export function bash(script, cwd, variables) {
  const env = { PATH: process.env.PATH, ...GIT_ENVIRONMENT, ...variables };
  return new Promise((resolve) => {
    execFile("bash", ["--noprofile", "--norc", "-eo", "pipefail", "-c", script], { cwd, env }, (error, stdout, stderr) => resolve({ status: error?.code ?? 0, log: stdout + stderr }));
  });
}

function checkOut(origin, commit, depth) {
  const folder = scratch();
  git(folder, "init");
  git(folder, "remote", "add", "origin", `file://${origin}`);
  git(folder, "fetch", `--depth=${depth}`, "origin", commit);
  git(folder, "checkout", "--detach", commit);
  return folder;
}

/** Each runner gives the job's `status`, its `log`, the `report` that it shows beside the comment, and its `checkout`. */
export async function github({ project, forge, variables, isFork }) {
  const [job, temporary, commit] = [WORKFLOW.jobs.shipdiff, scratch(), project.push()];
  const context = {
    "github.event.pull_request.base.ref": "main",
    "github.event.pull_request.head.sha": commit,
    "github.event.pull_request.number": "5",
    "github.event.pull_request.head.repo.full_name == github.repository": String(!isFork),
    "github.token": TOKEN,
  };
  const expand = (text) => text.replace(/\$\{\{ (.*?) \}\}/g, (_, name) => context[name] ?? assert.fail(`${name} is not known`));
  const expandAll = (values = {}) => Object.fromEntries(Object.entries(values).map(([name, text]) => [name, expand(text)]));
  const summary = join(temporary, "summary");
  const runner = { RUNNER_TEMP: temporary, GITHUB_STEP_SUMMARY: summary, GITHUB_API_URL: forge.url, GITHUB_REPOSITORY: "owner/project" };

  const outcome = { status: 0, log: "" };
  for (const step of job.steps) {
    if (outcome.status !== 0 && step.if !== "${{ !cancelled() }}") continue;
    if (step.uses?.startsWith("actions/checkout@")) {
      outcome.checkout = checkOut(project.upstream, expand(step.with.ref), step.with["fetch-depth"] ?? 1);
    } else if (step.uses) {
      runner.PATH = PATH_WITH_SHIPDIFF;
    } else {
      const { status, log } = await bash(step.run, outcome.checkout, { ...variables, ...runner, ...expandAll(job.env), ...expandAll(step.env) });
      outcome.status ||= status;
      outcome.log += log;
    }
  }
  return { ...outcome, report: existsSync(summary) ? readFileSync(summary, "utf8") : "" };
}

export async function gitlab({ project, forge, variables, isFork }) {
  const [job, commit] = [PIPELINE.shipdiff, project.push()];
  const checkout = checkOut(isFork ? project.fork : project.upstream, commit, job.variables.GIT_DEPTH);
  const env = {
    ...job.variables,
    ARCHIVE_URL: `${forge.url}/archive`,
    ARCHIVE_SHA256: createHash("sha256").update(readFileSync(ARCHIVE)).digest("hex"),
    ...(isFork ? {} : { COMMENT_TOKEN: TOKEN }),
    TMPDIR: scratch(),
    CI_API_V4_URL: forge.url,
    CI_COMMIT_SHA: commit,
    CI_MERGE_REQUEST_IID: "5",
    CI_MERGE_REQUEST_PROJECT_ID: "42",
    CI_MERGE_REQUEST_PROJECT_URL: `file://${project.upstream.replace(/\.git$/, "")}`,
    CI_MERGE_REQUEST_TARGET_BRANCH_NAME: "main",
    ...variables,
  };
  const { status, log } = await bash([...job.before_script, ...job.script].join("\n"), checkout, env);
  const after = await bash(job.after_script.join("\n"), checkout, { ...env, CI_JOB_STATUS: status === 0 ? "success" : "failed" });
  return { status, log: log + after.log, report: after.log, checkout };
}
