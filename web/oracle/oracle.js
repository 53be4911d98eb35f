// Checks that no change is hidden: it generates pairs of releases, runs them, and reads what the binary prints of them.
/** @import { Depth, File, Mutation, Side } from "./types.js" */
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

import { differences, release } from "./behaviour.js";
import { generate } from "./generate.js";
import { howHidden } from "./judge.js";
import { countedClasses, parseReview } from "./review.js";
import { contents, on } from "./text.js";

// Most of the work is writing small files, which is much quicker in memory.
const SCRATCH = !process.env.TMPDIR && existsSync("/dev/shm") ? "/dev/shm" : tmpdir();

/** @type {Depth[]} */
const DEPTHS = ["code", "full"];

/**
 * @typedef {object} Options
 * @property {string} binary
 * @property {string[]} [flags] More arguments for `shipdiff diff`.
 * @property {string} [keep] The folder in which to leave each failing pair.
 *
 * @typedef {{ kind: string, depth: Depth, how: string, path: string, outputs: string[] }} Fault
 *
 * @typedef {object} Verdict
 * @property {string} seed
 * @property {number} mutations
 * @property {number} different How many of the mutations changed an output.
 * @property {string[]} used The folds, views and classes that the reviews used, and `renamed`, `another order` and `copies` for such notes.
 * @property {Fault[]} faults
 */

/**
 * Judges one pair for each seed. They share their interpreters, so some tens at a time are much quicker than one.
 * @param {string[]} seeds
 * @param {Options} options
 * @returns {Verdict[]}
 */
export function examine(seeds, options) {
  const scratch = mkdtempSync(join(SCRATCH, "shipdiff-oracle-"));
  try {
    const pairs = seeds.map((seed) => ({ seed, folder: join(scratch, seed), ...generate(seed) }));
    for (const { folder, files } of pairs) write(folder, files);
    const different = differences(pairs.flatMap(({ folder, mutations }) => mutations.map((mutation) => ({ folder, mutation }))));
    return pairs.map((pair) => judge(pair, different, options));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/**
 * @param {string} folder
 * @param {File[]} files
 */
function write(folder, files) {
  for (const side of /** @type {Side[]} */ ([0, 1])) {
    for (const file of files) {
      const target = join(release(folder, side), on(file.path, side));
      mkdirSync(dirname(target), { recursive: true });
      writeFileSync(target, contents(file, side), { flag: "wx" });
    }
  }
}

/**
 * @param {{ seed: string, folder: string, mutations: Mutation[] }} pair
 * @param {Map<Mutation, string[]>} different
 * @param {Options} options
 * @returns {Verdict}
 */
function judge({ seed, folder, mutations }, different, options) {
  /** @type {Fault[]} */
  const faults = [];
  const used = [];
  const runs = { code: diff(folder, "code", options), full: diff(folder, "full", options) };
  const code = new Set(parseReview(runs.code.stdout).map(({ path }) => path));
  for (const depth of DEPTHS) {
    const { status, stdout, stderr } = runs[depth];
    writeFileSync(join(folder, `review-${depth}.txt`), stdout + stderr);
    const review = parseReview(stdout);
    // At full depth nothing is left out, so a count excuses nothing.
    const counted = depth === "code" ? countedClasses(stdout) : [];
    used.push(...counted, ...review.flatMap(features));
    for (const mutation of mutations) {
      const outputs = different.get(mutation);
      const twins = mutation.twins?.filter((path) => code.has(path));
      const how = status === 0 ? howHidden(review, { ...mutation, twins }, counted) : "the binary failed";
      if (outputs && how) faults.push({ kind: mutation.kind, depth, how, path: on(mutation.path, 1), outputs });
    }
  }
  if (options.keep && faults.length > 0) {
    writeFileSync(join(folder, "faults.json"), `${JSON.stringify(faults, null, 2)}\n`);
    const target = join(options.keep, `oracle-${seed}`);
    rmSync(target, { recursive: true, force: true });
    cpSync(folder, target, { recursive: true });
  }
  return { seed, mutations: mutations.length, different: mutations.filter((mutation) => different.has(mutation)).length, used, faults };
}

/**
 * @param {string} folder
 * @param {Depth} depth
 * @param {Options} options
 * @returns {{ status: number | null, stdout: string, stderr: string }}
 */
function diff(folder, depth, { binary, flags = [] }) {
  const command = ["diff", release(folder, 0), release(folder, 1), "--format", "review", "--depth", depth, ...flags];
  const env = { SHIPDIFF_DATA_DIR: join(folder, "data"), RAYON_NUM_THREADS: "1" };
  const result = spawnSync(binary, command, { env, encoding: "utf8", maxBuffer: Infinity });
  if (result.error) throw result.error;
  return result;
}

/** @param {import("./review.js").Entry} entry */
function features({ folds, status, remarks, copies }) {
  const views = status.match(/\w+ view/) ?? [];
  const notes = ["renamed", "another order"].filter((words) => remarks.some((remark) => remark.includes(words)));
  return [...folds.map(({ reason }) => reason), ...views, ...notes, ...(copies.length > 0 ? ["copies"] : [])];
}
