// Finds which mutations change what a package does, by running both releases.
/** @import { Mutation, Side } from "./types.js" */
import { execFileSync } from "node:child_process";
import { join } from "node:path";

import { on } from "./text.js";

/** @typedef {{ folder: string, mutation: Mutation }} Trial */

const NODE = [process.execPath, join(import.meta.dirname, "runners/node.js")];
const PYTHON = ["python3", "-I", "-S", "-B", "-X", "utf8", join(import.meta.dirname, "runners/python.py")];

/**
 * @param {string} folder
 * @param {Side} side
 * @returns {string}
 */
export function release(folder, side) {
  return join(folder, side === 0 ? "old" : "new");
}

/**
 * Gives the old and the new output of each mutation that has two different ones. It starts one process for each language.
 * @param {Trial[]} trials
 */
export function differences(trials) {
  const isPython = (/** @type {Trial} */ { mutation }) => mutation.probe.as === "python";
  return new Map([...run(PYTHON, trials.filter(isPython)), ...run(NODE, trials.filter((trial) => !isPython(trial)))]);
}

/**
 * @param {string[]} command
 * @param {Trial[]} trials
 */
function run([program, ...options], trials) {
  const jobs = trials.flatMap(({ folder, mutation: { probe } }) =>
    /** @type {Side[]} */ ([0, 1]).map((side) => ({ as: probe.as, root: release(folder, side), path: on(probe.path, side) })),
  );
  /** @type {{ output?: string, error?: string }[]} */
  const results = JSON.parse(execFileSync(program, options, { input: JSON.stringify(jobs), maxBuffer: Infinity }));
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
