// Puts generated pairs of releases on disk, and gives them to the binary.
/** @import { File, Side } from "./types.js" */
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

import { contents, on, SIDES } from "./text.js";

// Most of the work is writing small files, which is much quicker in memory.
const SCRATCH = !process.env.TMPDIR && existsSync("/dev/shm") ? "/dev/shm" : tmpdir();

/**
 * @typedef {object} Options
 * @property {string} binary
 * @property {string[]} [flags] More arguments for `shipdiff diff`.
 * @property {string} [keep] The folder in which to leave each failing pair.
 */

/**
 * @param {string} folder
 * @param {Side} side
 * @returns {string}
 */
export function release(folder, side) {
  return join(folder, side === 0 ? "old" : "new");
}

/**
 * Writes one pair for each seed, and removes them all once `use` has returned.
 * @template {{ files: File[] }} Pair
 * @template Result
 * @param {string[]} seeds
 * @param {(seed: string) => Pair} generate
 * @param {(pairs: (Pair & { seed: string, folder: string })[]) => Result} use
 */
export function withPairs(seeds, generate, use) {
  const scratch = mkdtempSync(join(SCRATCH, "shipdiff-oracle-"));
  try {
    const pairs = seeds.map((seed) => ({ seed, folder: join(scratch, seed), ...generate(seed) }));
    for (const { folder, files } of pairs) write(folder, files);
    return use(pairs);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/**
 * @param {string} folder
 * @param {File[]} files
 */
function write(folder, files) {
  for (const side of SIDES) {
    for (const file of files.filter(({ only = side }) => only === side)) {
      const target = join(release(folder, side), on(file.path, side));
      mkdirSync(dirname(target), { recursive: true });
      writeFileSync(target, contents(file, side), { flag: "wx" });
    }
  }
}

/**
 * @param {string} folder
 * @param {string[]} format The arguments that choose what is printed.
 * @param {Options} options
 * @returns {{ status: number | null, stdout: string, stderr: string }}
 */
export function diff(folder, format, { binary, flags = [] }) {
  const command = ["diff", release(folder, 0), release(folder, 1), ...format, ...flags];
  const env = { SHIPDIFF_DATA_DIR: join(folder, "data"), RAYON_NUM_THREADS: "1" };
  const result = spawnSync(binary, command, { env, encoding: "utf8", maxBuffer: Infinity });
  if (result.error) throw result.error;
  return result;
}

/**
 * Copies a pair that has faults to the folder that the options name, with a list of them.
 * @param {string} folder
 * @param {string} name
 * @param {unknown[]} faults
 * @param {Options} options
 */
export function keepFailing(folder, name, faults, { keep }) {
  if (!keep || faults.length === 0) return;
  writeFileSync(join(folder, "faults.json"), `${JSON.stringify(faults, null, 2)}\n`);
  const target = join(keep, name);
  rmSync(target, { recursive: true, force: true });
  cpSync(folder, target, { recursive: true });
}
