// Checks that no new effect is missed: it generates pairs of releases, records what they do, and reads the binary's report.
/** @import { Options } from "../pairs.js" */
/** @import { Recorded } from "./types.js" */
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { NODE, PYTHON, runJobs } from "../behaviour.js";
import { diff, keepFailing, release, withPairs } from "../pairs.js";
import { SIDES } from "../text.js";
import { generate } from "./generate.js";
import { howMissed, newEffects, raisesNewEffect, showsOperand } from "./judge.js";

/**
 * @typedef {ReturnType<typeof generate> & { seed: string, folder: string }} Pair
 *
 * @typedef {{ how: string, effect?: Recorded, parts: Record<string, string> }} Fault
 *
 * @typedef {object} Verdict
 * @property {string} seed
 * @property {Record<string, string>} parts The name of the part in each role.
 * @property {Recorded[]} effects What only the new release did.
 * @property {Fault[]} faults
 * @property {string[]} remarks What is imprecise in the report, but hides nothing.
 */

/**
 * Judges one pair for each seed. They share their interpreters, so some tens at a time are much quicker than one.
 * @param {string[]} seeds
 * @param {Options} options
 * @returns {Verdict[]}
 */
export function examine(seeds, options) {
  return withPairs(seeds, generate, (pairs) => {
    const effects = new Map([
      ...run(NODE, pairs.filter(({ language }) => language === "javascript")),
      ...run(PYTHON, pairs.filter(({ language }) => language === "python")),
    ]);
    return pairs.map((pair) => judge(pair, effects.get(pair) ?? [], options));
  });
}

/**
 * Says what is wrong with a pair, and how to find it again.
 * @param {string} seed
 * @param {Fault} fault
 */
export function describe(seed, { how, effect, parts }) {
  const ran = effect ? `: ${effect.api}(${JSON.stringify(effect.operand)}) on ${effect.when}` : "";
  return `effects-${seed}: ${how}${ran}\n    ${listed(parts)}`;
}

/** @param {Record<string, string>} parts */
function listed(parts) {
  return Object.entries(parts).map(([role, name]) => `${role}: ${name}`).join("; ");
}

/**
 * Gives the new effects of each pair.
 * @param {string[]} runner
 * @param {Pair[]} pairs
 */
function run(runner, pairs) {
  const jobs = pairs.flatMap(({ folder, submodule }) => SIDES.map((side) => ({ as: "effects", root: release(folder, side), path: submodule })));
  const results = runJobs(runner, jobs);
  return new Map(pairs.map((pair, index) => {
    const [before, after] = results.slice(2 * index, 2 * index + 2).map(({ output, error }) => {
      if (output === undefined) throw new Error(`The grammar wrote code that does not run (${pair.seed}; ${listed(pair.parts)}): ${error}`);
      return JSON.parse(output);
    });
    return [pair, newEffects(before, after)];
  }));
}

/**
 * @param {Pair} pair
 * @param {Recorded[]} effects
 * @param {Options} options
 * @returns {Verdict}
 */
function judge({ seed, folder, parts }, effects, options) {
  const { status, stdout, stderr } = diff(folder, ["--format", "json"], options);
  writeFileSync(join(folder, "report.json"), stdout + stderr);
  /** @type {Fault[]} */
  const faults = [];
  const remarks = [];
  if (status === 0) {
    const report = JSON.parse(stdout);
    for (const effect of effects) {
      const how = howMissed(report, effect);
      if (how) faults.push({ how, effect, parts });
      else if (!showsOperand(report, effect)) remarks.push("reported without its operand");
    }
    if (effects.length === 0 && raisesNewEffect(report)) remarks.push("new-effect, though nothing new ran");
    if (report.outcome === "incomplete") remarks.push("incomplete");
  } else {
    faults.push({ how: "the binary failed", parts });
  }
  keepFailing(folder, `effects-${seed}`, faults, options);
  return { seed, parts, effects, faults, remarks };
}
