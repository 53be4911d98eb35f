// Ten times the packages, effect sites, imports or repeated edits, and what that does to time and memory.
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { BINARY, registry, scratch, tarball } from "../tests/support/service.js";
import { measureServed, table } from "./measure.js";

const ROUNDS = 3;
const [folder, source] = [scratch(), await registry()];
const range = (count) => Array.from({ length: count }, (_, index) => index);
const lines = (count, line) => range(count).map((index) => `${line(index)}\n`).join("");
const filesOf = (count, path, text) => Object.fromEntries(range(count).map((index) => [path(index), text(index)]));

/** @param {(side: number) => string | Buffer} make @param {string} extension */
function bothSides(make, extension) {
  return [0, 1].map((side) => {
    const path = join(folder, `${side}.${extension}`);
    writeFileSync(path, make(side));
    return path;
  });
}

/** @param {(count: number, side: number) => Record<string, string>} files */
const review = (files) => (count) => ["diff", ...bothSides((side) => tarball({ "package.json": "{}", ...files(count, side) }), "tgz"), "--format", "review"];

/** @param {number} count */
function update(count) {
  const code = (index, side) => lines(200, (line) => `exports.f${line} = () => ${line % 50 ? index : `fetch("/${index}/${side}")`};`);
  for (const index of range(count)) [0, 1].forEach((side) => source.publish(`p${index}`, `1.0.${side}`, { "index.js": code(index, side) }));
  const packages = (side) => filesOf(count, (index) => `node_modules/p${index}`, () => ({ version: `1.0.${side}` }));
  return ["lock", ...bothSides((side) => JSON.stringify({ lockfileVersion: 3, packages: packages(side) }), "json")];
}

/** Each has its smaller count, and gives the arguments for a count. */
const CASES = {
  packages: [100, update],
  "effect sites in one file": [1_500, review((count, side) => ({ "index.js": lines(count, (n) => `exports.f${n} = () => require("child_process").exec("job ${n} ${side}");`) }))],
  "effect sites, a file each": [1_500, review((count, side) => filesOf(count, (n) => `f${n}.js`, (n) => `exports.f = () => fetch("https://example.com/${n}/${side}");\n`))],
  "imports in one file": [1_500, review((count, side) => ({ "index.js": lines(count, (n) => `require("./f${n}");`), ...filesOf(count, (n) => `f${n}.js`, (n) => `exports.a = process.env.A${n}_${side};\n`) }))],
  "imports in a chain": [400, review((count, side) => ({ "index.js": side ? 'require("./f0");' : "", ...filesOf(count, (n) => `f${n}.js`, (n) => `require("./f${n + 1}");\n${n === count - 1 ? 'fetch("/");' : ""}`) }))],
  "repeated edits in one file": [10_000, review((count, side) => ({ "index.js": lines(count, (n) => `function f${n}(a) {\n  check(a, ${side});\n  return a + ${n};\n}`) }))],
  "repeated edits, a file each": [2_000, review((count, side) => filesOf(count, (n) => `f${n}.js`, (n) => `exports.f${n} = (a) => {\n  check(a, ${side});\n  return a + ${n};\n};\n`))],
};

/** @param {string[]} args */
async function best(args) {
  const run = (withMemory) => measureServed([BINARY, ...args], { ...source.environment, SHIPDIFF_DATA_DIR: mkdtempSync(join(folder, "data-")) }, withMemory);
  const times = [];
  while (times.length < ROUNDS) times.push((await run(false)).ms);
  return { ms: Math.min(...times), mb: (await run(true)).mb };
}

const rows = [];
for (const [name, [count, prepare]] of Object.entries(CASES)) {
  const [small, large] = [await best(prepare(count)), await best(prepare(10 * count))];
  const growth = (field) => `${(large[field] / small[field]).toFixed(1)}×`;
  rows.push([`${count.toLocaleString("en")} ${name}`, small.ms, large.ms, growth("ms"), small.mb, large.mb, growth("mb")]);
}
table(["Input", "ms", "ten times: ms", "growth", "MB", "ten times: MB", "growth"], rows);
source.stop();
