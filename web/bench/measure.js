// What the benchmarks share: the packages, timing a process, and printing a table.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, openSync, closeSync, readFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";

import { BINARY, scratch } from "../tests/support/service.js";

export const CACHE = join(import.meta.dirname, "../../target/bench");
const OTHER_BINARY = process.env.SHIPDIFF_OTHER_BINARY;
/** The builds that are measured. A label follows the name of a row. */
export const BUILDS = [{ binary: BINARY, label: "" }, ...(OTHER_BINARY ? [{ binary: OTHER_BINARY, label: ", other build" }] : [])];
const OUTPUT = scratch();

/**
 * @param {string} ecosystem
 * @param {string} name
 * @param {string} version
 * @returns {string} The path of the archive, which is downloaded once.
 */
export function archive(ecosystem, name, version) {
  const folder = join(CACHE, `${name.replace("/", "-")}-${version}`);
  mkdirSync(folder, { recursive: true });
  if (readdirSync(folder).length === 0) {
    const pip = ["-m", "pip", "download", "--quiet", "--no-deps", "--only-binary", ":all:", `${name}==${version}`];
    const [program, args] = ecosystem === "npm" ? ["npm", ["pack", "--silent", "--ignore-scripts", `${name}@${version}`]] : ["python3", pip];
    execFileSync(program, args, { cwd: folder, stdio: "ignore" });
  }
  return join(folder, readdirSync(folder)[0]);
}

/** @returns {{ ecosystem: string, name: string, from: string, to: string, files: string[] }[]} */
export function pairs() {
  const rows = readFileSync(join(import.meta.dirname, "pairs.tsv"), "utf8").trim().split("\n");
  return rows.map((row) => row.split("\t")).map(([ecosystem, name, from, to]) => ({ ecosystem, name, from, to, files: [from, to].map((it) => archive(ecosystem, name, it)) }));
}

/** @returns {string} The path of Bun's binary. */
export function bun() {
  const name = `@oven/bun-linux-${process.arch === "arm64" ? "aarch64" : "x64"}`;
  const path = join(CACHE, "peers/node_modules", name, "bin/bun");
  if (!existsSync(path)) execFileSync("npm", ["install", "--silent", "--ignore-scripts", "--prefix", join(CACHE, "peers"), `${name}@1.5.0`]);
  return path;
}

/**
 * The contenders in the order of one round, which is the reverse of the round before. Whoever runs later finds warmer caches.
 * @template T
 * @param {T[]} contenders
 * @param {number} round
 * @returns {T[]}
 */
export function inTurn(contenders, round) {
  return round % 2 === 0 ? contenders : contenders.toReversed();
}

/** @param {number[]} values */
export function geometricMean(values) {
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
}

/**
 * Runs a command with its output going to a file.
 * @param {string[]} command
 * @param {number} [mostSeconds]
 * @returns {{ ms: number, mb: number, kb: number, status: number | null }} Memory is that of the largest single process.
 */
export function measure(command, mostSeconds = 120) {
  const [path, report] = [join(OUTPUT, "output"), join(OUTPUT, "time")];
  const output = openSync(path, "w");
  const env = { ...process.env, DO_NOT_TRACK: "1" };
  const start = performance.now();
  const { status } = spawnSync("/usr/bin/time", ["-f", "%M", "-o", report, "timeout", `${mostSeconds}`, ...command], { env, stdio: ["ignore", output, "ignore"] });
  const ms = performance.now() - start;
  closeSync(output);
  return { ms, mb: Number(readFileSync(report, "utf8").trim().split("\n").at(-1)) / 1024, kb: statSync(path).size / 1000, status };
}

/**
 * @param {number | string} pid
 * @returns {number} The resident megabytes of a process and its descendants, pages that they share counted each time.
 */
export function resident(pid) {
  try {
    const own = (Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) * 1024) / 1e6;
    const children = readdirSync(`/proc/${pid}/task`).flatMap((thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8").split(" "));
    return children.filter(Boolean).reduce((sum, child) => sum + resident(child), own);
  } catch {
    // It has just ended, or one of its threads has.
    return 0;
  }
}

/**
 * As {@link measure}, for a command that needs a server in this process.
 * @param {string[]} command
 * @param {Record<string, string>} env
 * @param {boolean} [withMemory] Whether to sample the sum over all its processes, which takes processor time itself.
 * @returns {Promise<{ ms: number, mb: number, output: string }>}
 */
export async function measureServed([program, ...args], env, withMemory = false) {
  const path = join(OUTPUT, "output");
  const [output, start] = [openSync(path, "w"), performance.now()];
  const child = spawn(program, args, { env, stdio: ["ignore", output, "inherit"] });
  let mb = 0;
  const sampler = withMemory && setInterval(() => (mb = Math.max(mb, resident(child.pid))), 10);
  const [status] = await once(child, "exit");
  const ms = performance.now() - start;
  clearInterval(sampler);
  closeSync(output);
  if (status !== 0) throw new Error(`${[program, ...args].join(" ")} ended with ${status}`);
  return { ms, mb, output: readFileSync(path, "utf8") };
}

/**
 * @param {string[]} heads
 * @param {(string | number | undefined)[][]} rows
 */
export function table(heads, rows) {
  const cell = (value) => (typeof value === "number" ? Math.round(value).toLocaleString("en") : (value ?? ""));
  for (const row of [heads, heads.map((_, index) => (index ? "--:" : "---")), ...rows]) console.log(`| ${row.map(cell).join(" | ")} |`);
  console.log();
}
