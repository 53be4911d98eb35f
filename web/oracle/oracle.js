// Checks that no change is hidden: it generates pairs of releases, runs them, and reads what the binary prints of them.
/** @import { File, Mutation, Side } from "./types.js" */
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

import { differences, release } from "./behaviour.js";
import { generate } from "./generate.js";
import { howHidden } from "./judge.js";
import { parseReview } from "./review.js";
import { on } from "./text.js";

// Most of the work is writing small files, which is much quicker in memory.
const SCRATCH = !process.env.TMPDIR && existsSync("/dev/shm") ? "/dev/shm" : tmpdir();

/**
 * @typedef {object} Options
 * @property {string} binary
 * @property {string[]} [flags] More arguments for `shipdiff diff`.
 * @property {string} [keep] The folder in which to leave each failing pair.
 *
 * @typedef {{ kind: string, how: string, path: string, outputs: string[] }} Fault
 *
 * @typedef {object} Verdict
 * @property {string} seed
 * @property {number} mutations
 * @property {number} different How many of the mutations changed an output.
 * @property {string[]} reasons The folds that the review used.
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
    for (const { path, text } of files) {
      const target = join(release(folder, side), on(path, side));
      mkdirSync(dirname(target), { recursive: true });
      writeFileSync(target, on(text, side), { flag: "wx" });
    }
  }
}

/**
 * @param {{ seed: string, folder: string, mutations: Mutation[] }} pair
 * @param {Map<Mutation, string[]>} different
 * @param {Options} options
 * @returns {Verdict}
 */
function judge({ seed, folder, mutations }, different, { binary, flags = [], keep }) {
  const command = ["diff", release(folder, 0), release(folder, 1), "--format", "review", ...flags];
  const env = { SHIPDIFF_DATA_DIR: join(folder, "data"), RAYON_NUM_THREADS: "1" };
  const { status, stdout, stderr, error } = spawnSync(binary, command, { env, encoding: "utf8", maxBuffer: Infinity });
  if (error) throw error;
  const review = parseReview(stdout);

  /** @type {Fault[]} */
  const faults = [];
  for (const mutation of mutations) {
    const outputs = different.get(mutation);
    const how = status === 0 ? howHidden(review, mutation) : "the binary failed";
    if (outputs && how) faults.push({ kind: mutation.kind, how, path: on(mutation.path, 1), outputs });
  }
  if (keep && faults.length > 0) {
    writeFileSync(join(folder, "review.txt"), stdout + stderr);
    writeFileSync(join(folder, "faults.json"), `${JSON.stringify(faults, null, 2)}\n`);
    const target = join(keep, `oracle-${seed}`);
    rmSync(target, { recursive: true, force: true });
    cpSync(folder, target, { recursive: true });
  }
  return {
    seed,
    mutations: mutations.length,
    different: mutations.filter((mutation) => different.has(mutation)).length,
    reasons: review.flatMap(({ folds }) => folds.map(({ reason }) => reason)),
    faults,
  };
}
