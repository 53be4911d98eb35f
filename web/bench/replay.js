// Replays the commits of a local clone that change its lockfiles, and counts how often the gate stops and what it asks.
// Every report is kept in target/bench/replay, for reading what was raised.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";

import { BUILDS, CACHE, table } from "./measure.js";

const FOLDER = join(CACHE, "replay");
const MAX_OUTPUT_BYTES = 1 << 30;

/**
 * @typedef {object} Report
 * @property {string} outcome
 * @property {{ packages: number, groups: number, high: number, incomplete: number }} totals
 * @property {{ packages: { name: string }[] }[]} groups
 */

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { commits: { type: "string", default: "20" }, from: { type: "string", default: "HEAD" }, skip: { type: "string", multiple: true, default: [] } },
});
const [clone, ...lockfiles] = positionals;
if (lockfiles.length === 0) throw new Error("usage: scripts/bench replay CLONE LOCKFILE... [--commits 20] [--from REV] [--skip COMMIT]");

/** @param {string[]} args */
const git = (...args) => execFileSync("git", args, { cwd: clone, encoding: "utf8", maxBuffer: MAX_OUTPUT_BYTES }).split("\n").filter(Boolean);

/**
 * @param {string} binary
 * @param {string} commit
 * @returns {Report[]} One for each lockfile in which it changes a package.
 */
function review(binary, commit) {
  const changed = git("diff", "--name-only", "--diff-filter=M", `${commit}^`, commit, "--", ...lockfiles);
  const reports = changed.map((path) => {
    const args = ["lock", `git:${commit}^:${path}`, `git:${commit}:${path}`, "--format", "json"];
    const env = { ...process.env, SHIPDIFF_DATA_DIR: join(FOLDER, "data") };
    const { status, stdout, stderr } = spawnSync(binary, args, { cwd: clone, env, encoding: "utf8", maxBuffer: MAX_OUTPUT_BYTES });
    if (status !== 0) throw new Error(`${commit} ${path}: ${stderr}`);
    writeFileSync(join(FOLDER, `${commit}-${path.replaceAll("/", "-")}.json`), stdout);
    return JSON.parse(stdout);
  });
  return reports.filter((report) => report.totals.packages > 0);
}

mkdirSync(FOLDER, { recursive: true });
const history = git("log", "--first-parent", "--min-parents=1", "--format=%h", values.from, "--", ...lockfiles);
const commits = history.filter((commit) => !values.skip.some((skipped) => commit.startsWith(skipped)));
for (const { binary, label } of BUILDS.toReversed()) {
  // Only the archives are kept, since two builds of one version would take each other's results.
  rmSync(join(FOLDER, "data/blobs/derived"), { recursive: true, force: true });
  const rows = [];
  for (const commit of commits) {
    if (rows.length === Number(values.commits)) break;
    const reports = review(binary, commit);
    const sum = (/** @type {keyof Report["totals"]} */ key) => reports.reduce((total, { totals }) => total + totals[key], 0);
    const stops = reports.some(({ outcome }) => outcome !== "no-findings");
    if (reports.length > 0) rows.push([commit, sum("packages"), Number(stops), sum("groups"), sum("high"), sum("incomplete")]);
  }
  const totals = [1, 2, 3, 4, 5].map((column) => rows.reduce((total, row) => total + row[column], 0));
  table(["Commit", "packages", "stops at medium", "decisions", "high findings", "incomplete packages"], [...rows, [`all ${rows.length}${label}`, ...totals]]);
}
