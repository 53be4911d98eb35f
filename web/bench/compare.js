// Two builds on the same inputs: how their times compare, and where their output differs.
import { rmSync } from "node:fs";

import { scratch } from "../tests/support/service.js";
import { lockfiles } from "./lockfiles.js";
import { BUILDS, geometricMean, inTurn, measureServed, pairs, table } from "./measure.js";
import { mirror } from "./mirror.js";

const ROUNDS = Number(process.env.ROUNDS ?? 2);
/** A shorter run is repeated until it has taken this long, since its time varies the most. */
const LEAST_MS = 300;

if (BUILDS.length < 2) throw new Error("name the other build, as in scripts/bench --against BINARY compare");
const registry = await mirror();
const cases = pairs().map(({ name, files }) => ({ name, args: ["diff", ...files, "--format", "review"] }));
for (const [project, ...flags] of [["web"], ["api"], ["python", "--platform", "linux-x64", "--python", "3.11"]]) {
  const files = (await lockfiles(project, registry.environment)).slice(-2);
  cases.push({ name: `the ${project} update`, args: ["lock", ...files, ...flags, "--format", "json"] });
}

/**
 * @param {string[]} command
 * @returns {Promise<{ ms: number, output: string }>} The best of its runs, each on an empty data folder.
 */
async function bestRun(command) {
  const runs = [];
  while (runs.reduce((sum, { ms }) => sum + ms, 0) < LEAST_MS) {
    const env = { ...registry.environment, SHIPDIFF_DATA_DIR: scratch() };
    runs.push(await measureServed(command, env));
    rmSync(env.SHIPDIFF_DATA_DIR, { recursive: true });
  }
  return runs.sort((a, b) => a.ms - b.ms)[0];
}

const [rows, ratios] = [[], []];
for (const { name, args } of cases) {
  const best = new Map();
  for (let round = 0; round < ROUNDS; round += 1) {
    for (const build of inTurn(BUILDS, round)) {
      const run = await bestRun([build.binary, ...args]);
      if (!(best.get(build)?.ms < run.ms)) best.set(build, run);
    }
  }
  const [ours, theirs] = BUILDS.map((build) => best.get(build));
  ratios.push(ours.ms / theirs.ms);
  rows.push([name, ours.ms, theirs.ms, ratios.at(-1).toFixed(2), ours.output === theirs.output ? "same" : "differs"]);
}
table(["Review", "ms", "other build, ms", "ratio", "output"], [...rows, ["geometric mean", "", "", geometricMean(ratios).toFixed(2), ""]]);
registry.stop();
