// Finds which mutations change what a package does, by running both releases.
/** @import { Mutation } from "./types.js" */
import { execFileSync } from "node:child_process";
import { join } from "node:path";

import { release } from "./pairs.js";
import { on, SIDES } from "./text.js";

/** @typedef {{ folder: string, mutation: Mutation }} Trial */

export const NODE = [process.execPath, "--no-warnings", join(import.meta.dirname, "runners/node.js")];
export const PYTHON = ["python3", "-I", "-S", "-B", "-X", "utf8", join(import.meta.dirname, "runners/python.py")];

/**
 * Gives the old and the new output of each mutation that has two different ones. It starts one process for each language.
 * @param {Trial[]} trials
 */
export function differences(trials) {
  const isPython = (/** @type {Trial} */ { mutation }) => mutation.probe.as === "python";
  return new Map([...run(PYTHON, trials.filter(isPython)), ...run(NODE, trials.filter((trial) => !isPython(trial)))]);
}

/**
 * @param {string[]} runner
 * @param {{ as: string, root: string, path: string }[]} jobs
 * @returns {{ output?: string, error?: string }[]}
 */
export function runJobs([program, ...options], jobs) {
  return JSON.parse(execFileSync(program, options, { input: JSON.stringify(jobs), maxBuffer: Infinity }));
}

/**
 * @param {string[]} runner
 * @param {Trial[]} trials
 */
function run(runner, trials) {
  const jobs = trials.flatMap(({ folder, mutation: { probe } }) =>
    SIDES.map((side) => ({ as: probe.as, root: release(folder, side), path: on(probe.path, side) })),
  );
  const results = runJobs(runner, jobs);
  /** @type {Map<Mutation, string[]>} */
  const different = new Map();
  for (const [index, { folder, mutation }] of trials.entries()) {
    const outputs = results.slice(2 * index, 2 * index + 2).map(({ output, error }) => {
      if (output === undefined) throw new Error(`The grammar wrote code that does not run (${mutation.kind}, in ${folder}): ${error}`);
      return output;
    });
    if (outputs[0] !== outputs[1]) different.set(mutation, outputs);
  }
  return different;
}
