// One month of updates to three projects: cold, again, and after the month before. Each build keeps its best run.
import { rmSync } from "node:fs";

import { scratch } from "../tests/support/service.js";
import { lockfiles } from "./lockfiles.js";
import { BUILDS, inTurn, measureServed, table } from "./measure.js";
import { mirror } from "./mirror.js";

const ROUNDS = Number(process.env.ROUNDS ?? 2);
const CASES = [
  { project: "web", flags: [] },
  { project: "api", flags: [] },
  { project: "python", flags: [] },
  { project: "python", flags: ["--platform", "linux-x64", "--python", "3.11"] },
];

const registry = await mirror();

/**
 * Runs the commands one after another, on a data folder that starts empty.
 * @param {string[][]} commands
 * @param {boolean} [withMemory]
 */
async function inOneFolder(commands, withMemory) {
  const [env, runs] = [{ ...registry.environment, SHIPDIFF_DATA_DIR: scratch() }, []];
  for (const command of commands) {
    registry.served.archiveBytes = 0;
    runs.push({ ...(await measureServed(command, env, withMemory)), fetchedMb: registry.served.archiveBytes / 1e6 });
  }
  rmSync(env.SHIPDIFF_DATA_DIR, { recursive: true });
  return runs;
}

const rows = [];
for (const { project, flags } of CASES) {
  const [first, second, third] = await lockfiles(project, registry.environment);
  const contenders = [];
  for (const { binary, label } of BUILDS) {
    const [earlier, update] = [[first, second], [second, third]].map((files) => [binary, "lock", ...files, ...flags]);
    // This run fills the mirror and measures the memory, and is not timed.
    const [{ mb, fetchedMb }] = await inOneFolder([update], true);
    contenders.push({ label, earlier, update, mb, fetchedMb, best: [Infinity, Infinity, Infinity] });
  }
  for (let round = 0; round < ROUNDS; round += 1) {
    for (const contender of inTurn(contenders, round)) {
      const { earlier, update } = contender;
      const [cold, again] = await inOneFolder([update, update]);
      const [, following] = await inOneFolder([earlier, update]);
      if (again.output !== cold.output || following.output !== cold.output) throw new Error(`${update.join(" ")} gave another report from stored results`);
      contender.best = [cold, again, following].map(({ ms }, index) => Math.min(ms, contender.best[index]));
    }
  }
  rows.push(...contenders.map(({ label, best, fetchedMb, mb }) => [[project, ...flags].join(" ") + label, ...best, fetchedMb, mb]));
}
table(["Update", "cold ms", "again ms", "after the month before, ms", "fetched MB", "peak MB"], rows);
registry.stop();
