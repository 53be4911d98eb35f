// Checks that no change is hidden: it generates pairs of releases, runs them, and reads what the binary prints of them.
/** @import { Options } from "./pairs.js" */
/** @import { Depth, Mutation } from "./types.js" */
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { differences } from "./behaviour.js";
import { generate } from "./generate.js";
import { howHidden } from "./judge.js";
import { diff, keepFailing, withPairs } from "./pairs.js";
import { countedClasses, parseReview } from "./review.js";
import { on } from "./text.js";

/** @type {Depth[]} */
const DEPTHS = ["code", "full"];

/**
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
  return withPairs(seeds, generate, (pairs) => {
    const different = differences(pairs.flatMap(({ folder, mutations }) => mutations.map((mutation) => ({ folder, mutation }))));
    return pairs.map((pair) => judge(pair, different, options));
  });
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
  const reviewAt = (/** @type {Depth} */ depth) => diff(folder, ["--format", "review", "--depth", depth], options);
  const runs = { code: reviewAt("code"), full: reviewAt("full") };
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
  keepFailing(folder, `oracle-${seed}`, faults, options);
  return { seed, mutations: mutations.length, different: mutations.filter((mutation) => different.has(mutation)).length, used, faults };
}

/** @param {import("./review.js").Entry} entry */
function features({ folds, status, remarks, copies }) {
  const views = status.match(/\w+ view/) ?? [];
  const notes = ["renamed", "another order"].filter((words) => remarks.some((remark) => remark.includes(words)));
  return [...folds.map(({ reason }) => reason), ...views, ...notes, ...(copies.length > 0 ? ["copies"] : [])];
}
