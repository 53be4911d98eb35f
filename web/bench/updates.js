// One month of updates to three projects, beside the baseline release. They take turns, and each keeps its best run.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { BINARY, scratch } from "../tests/support/service.js";
import { BASELINE, measureServed, table } from "./measure.js";
import { mirror } from "./mirror.js";

const ROUNDS = Number(process.env.ROUNDS ?? 3);
/** The files that uv locks for Python 3.11. */
const LOCKED_FILE = /-(cp311-cp311|pp311-\w+|cp\d+-abi3[.\w]*|(py2\.)?py3-none)-[^-]+\.whl$|\.tar\.gz$/;
const CASES = [
  { project: "web", flags: [] },
  { project: "api", flags: [] },
  { project: "python", flags: [] },
  { project: "python", flags: ["--platform", "linux-x64", "--python", "3.11"] },
];

const [registry, folder] = [await mirror(), scratch()];

/** @typedef {{ name: string, version: string, copy: number }} Pin */

/** @param {Pin[]} pins */
function npmLock(pins) {
  const entries = pins.map(({ name, version, copy }) => [`${copy ? `node_modules/parent-${copy}/` : ""}node_modules/${name}`, { version }]);
  return JSON.stringify({ lockfileVersion: 3, packages: Object.fromEntries([["", {}], ...entries]) });
}

/** @param {Pin[]} pins */
async function uvLock(pins) {
  const index = registry.environment.SHIPDIFF_PYPI_INDEX;
  let text = 'version = 1\nrequires-python = "==3.11.*"\n';
  for (const { name, version } of pins) {
    const { files } = await (await fetch(`${index}/${name}/`)).json();
    const locked = files.filter(({ filename }) => LOCKED_FILE.test(filename) && filename.replace(/\.tar\.gz$/, "").split("-").includes(version));
    const tables = (isWheel) => locked.filter(({ filename }) => filename.endsWith(".whl") === isWheel).map(({ url, hashes }) => `{ url = "${url}", hash = "sha256:${hashes.sha256}" }`);
    const sdist = tables(false).map((fields) => `sdist = ${fields}\n`).join("");
    text += `\n[[package]]\nname = "${name}"\nversion = "${version}"\nsource = { registry = "${index}" }\n${sdist}wheels = [${tables(true).join(", ")}]\n`;
  }
  return text;
}

/**
 * A row of a project's list is a name, its old versions and its new ones.
 * @param {string} project
 * @param {1 | 2} column
 * @returns {Promise<string>} The path of a lockfile with the versions of that column.
 */
async function lockfile(project, column) {
  const rows = readFileSync(join(import.meta.dirname, `updates/${project}.tsv`), "utf8").trim().split("\n").map((row) => row.split("\t"));
  const pins = rows.flatMap((row) => (row[column] === "-" ? [] : row[column].split(" ").map((version, copy) => ({ name: row[0], version, copy }))));
  const path = join(folder, `${project}-${column}.lock`);
  writeFileSync(path, project === "python" ? await uvLock(pins) : npmLock(pins));
  return path;
}

/**
 * Runs a command on an empty data folder, and then again.
 * @param {string[]} command
 * @param {boolean} withMemory
 */
async function coldAndAgain(command, withMemory) {
  const env = { ...registry.environment, SHIPDIFF_DATA_DIR: mkdtempSync(join(folder, "data-")) };
  registry.served.archiveBytes = 0;
  const cold = await measureServed(command, env, withMemory);
  const fetchedMb = registry.served.archiveBytes / 1e6;
  const again = await measureServed(command, env);
  rmSync(env.SHIPDIFF_DATA_DIR, { recursive: true });
  if (again.output !== cold.output) throw new Error(`${command.join(" ")} gave another report the second time`);
  return { cold: cold.ms, again: again.ms, mb: cold.mb, fetchedMb };
}

const rows = [];
for (const { project, flags } of CASES) {
  const files = [await lockfile(project, 1), await lockfile(project, 2)];
  // The baseline has no flags for platforms, so the row before serves for this one too.
  const commands = [[BINARY, "lock", ...files, ...flags], ...(flags.length > 0 ? [] : [[BASELINE, "lock", ...files]])];
  const best = [];
  // The first round fills the mirror and measures the memory, and is not timed.
  for (let round = 0; round <= ROUNDS; round += 1) {
    for (const [index, command] of commands.entries()) {
      const run = await coldAndAgain(command, round === 0);
      const known = best[index];
      best[index] = known ? { ...known, cold: Math.min(known.cold, run.cold), again: Math.min(known.again, run.again) } : { ...run, cold: Infinity, again: Infinity };
    }
  }
  const [now, old] = best;
  rows.push([[project, ...flags].join(" "), now.cold, old?.cold, now.again, old?.again, now.fetchedMb, old?.fetchedMb, now.mb, old?.mb]);
}
table(["Update", "cold ms", "baseline", "again ms", "baseline", "fetched MB", "baseline", "peak MB", "baseline"], rows);
registry.stop();
