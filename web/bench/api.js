// Holds `shipdiff api` against TypeScript's checker and against griffe, on real pairs. What differs goes to standard error.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

import { BINARY, scratch } from "../tests/support/service.js";
import { CACHE, archive, geometricMean, table } from "./measure.js";

const TOOLS = join(CACHE, "api-peers");
/** A package's tests, Python 2's special names, and those that describe an object and are never called. */
const NO_API = /\.(tests|test_\w+)(\.|$)|\.__(unicode|nonzero|r?div|metaclass|doc|slots|main)__$/;

/**
 * @typedef {{ change: string, module: string, name: string | null, kind: string, also_in: string[] }} Change
 * @typedef {{ theirs: number, ours: number, shared: number }} Agreement
 */

/**
 * @template T
 * @param {() => T} work
 * @returns {[T, number]}
 */
function timed(work) {
  const start = performance.now();
  return [work(), performance.now() - start];
}

/** @type {(command: string, ...args: string[]) => string} */
const run = (command, ...args) => execFileSync(command, args, { encoding: "utf8", maxBuffer: 1 << 28, env: { ...process.env, PYTHONPATH: TOOLS } });

if (!existsSync(join(TOOLS, "node_modules/typescript"))) run("npm", "install", "--silent", "--ignore-scripts", "--prefix", TOOLS, "typescript@5.9.3");
if (!existsSync(join(TOOLS, "griffe"))) run("python3", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--target", TOOLS, "griffe==1.14.0");
const ts = createRequire(join(TOOLS, "index.js"))("typescript");

/**
 * @param {string} name
 * @param {string} tarball
 * @returns {Map<string, Set<string>>} By condition and entry point.
 */
function exportsByTypeScript(name, tarball) {
  const project = scratch();
  const folder = join(project, "node_modules", name);
  mkdirSync(folder, { recursive: true });
  run("tar", "-xzf", tarball, "-C", folder, "--strip-components=1");
  const keys = Object.keys(JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).exports ?? {});
  const specifiers = [name, ...keys.filter((key) => /^\.\/[^*]*[^*/]$/.test(key) && !key.endsWith(".json")).map((key) => name + key.slice(1))];
  const files = ["a.mts", "a.cts"].map((file) => join(project, file));
  for (const file of files) writeFileSync(file, specifiers.map((specifier, index) => `import * as m${index} from "${specifier}";\n`).join(""));
  const program = ts.createProgram(files, { module: ts.ModuleKind.NodeNext, types: [], noEmit: true });
  const [checker, found] = [program.getTypeChecker(), new Map()];
  for (const [condition, file] of files.entries()) {
    for (const { moduleSpecifier } of program.getSourceFile(file).statements) {
      const module = checker.getSymbolAtLocation(moduleSpecifier);
      const symbols = module ? checker.getExportsAndPropertiesOfModule(module) : [];
      if (module) found.set(`${condition} ${moduleSpecifier.text}`, new Set(symbols.map((/** @type {{ name: string }} */ symbol) => symbol.name)));
    }
  }
  return found;
}

/**
 * @param {string} name
 * @param {string[]} archives
 * @param {Change[]} changes
 * @returns {Agreement}
 */
function againstTypeScript(name, archives, changes) {
  const [old, now] = archives.map((tarball) => exportsByTypeScript(name, tarball));
  const [theirs, modules] = [new Set(), new Set()];
  for (const [key, before] of old) {
    const [after, module] = [now.get(key), key.slice(2)];
    if (!after) continue;
    modules.add(module);
    for (const gone of before) if (!after.has(gone)) theirs.add(`removed ${module} ${gone}`);
    for (const come of after) if (!before.has(come)) theirs.add(`added ${module} ${come}`);
  }
  const exported = changes.filter(({ change, name }) => ["removed", "added"].includes(change) && name && !name.includes("."));
  const ours = new Set(exported.flatMap((it) => [it.module, ...it.also_in].filter((module) => modules.has(module)).map((module) => `${it.change} ${module} ${it.name}`)));
  for (const entry of theirs) if (!ours.has(entry)) console.error(`only TypeScript: ${entry}`);
  for (const entry of ours) if (!theirs.has(entry)) console.error(`only shipdiff: ${entry}`);
  return { theirs: theirs.size, ours: ours.size, shared: [...ours].filter((entry) => theirs.has(entry)).length };
}

/**
 * @param {string} _
 * @param {string[]} archives
 * @param {Change[]} changes
 * @returns {Agreement}
 */
function againstGriffe(_, archives, changes) {
  const folders = archives.map(() => scratch());
  archives.forEach((wheel, side) => run("python3", "-m", "zipfile", "-e", wheel, folders[side]));
  /** @type {[string, string][]} */
  const all = JSON.parse(run("python3", join(import.meta.dirname, "griffe_changes.py"), ...folders));
  const theirs = all.filter(([, path]) => !NO_API.test(path));
  for (const [kind, path] of all) if (NO_API.test(path)) console.error(`left out: ${kind} ${path}`);
  const ours = changes.filter(({ change }) => change === "removed" || change === "changed");
  /** @type {(it: Change, path: string) => boolean} */
  const covers = (it, path) => {
    const paths = [it.module, ...it.also_in].map((module) => (it.name ? `${module}.${it.name}` : module));
    // griffe gives a name under the private module that defines it, and we under the public one that offers it.
    const isReExported = /\._[a-z]/.test(path) && it.name !== null && path.endsWith(`.${it.name}`);
    return isReExported || paths.some((own) => own === path || (it.change === "removed" && path.startsWith(`${own}.`)));
  };
  const missed = theirs.filter(([, path]) => !ours.some((it) => covers(it, path)));
  for (const [kind, path] of missed) console.error(`only griffe: ${kind} ${path}`);
  return { theirs: theirs.length, ours: ours.length, shared: theirs.length - missed.length };
}

const halves = readFileSync(join(import.meta.dirname, "api-pairs.txt"), "utf8").split("\n\n");
for (const [ecosystem, peer, compare] of /** @type {const} */ ([["npm", "TypeScript", againstTypeScript], ["pypi", "griffe", againstGriffe]])) {
  for (const half of halves) {
    const rows = [];
    for (const line of half.split("\n").filter((line) => line.startsWith(ecosystem))) {
      const [, name, ...versions] = line.split(" ");
      const archives = versions.map((version) => archive(ecosystem, name, version));
      const [json, ourMs] = timed(() => run(BINARY, "api", ...archives, "--format", "json"));
      const [{ theirs, ours, shared }, theirMs] = timed(() => compare(name, archives, JSON.parse(json).changes));
      rows.push({ name: `${name} ${versions.join(" → ")}`, counts: [theirs, ours, shared], ourMs, theirMs });
    }
    const sums = [0, 1, 2].map((column) => rows.reduce((sum, row) => sum + row.counts[column], 0));
    const means = [geometricMean(rows.map((row) => row.theirMs)), geometricMean(rows.map((row) => row.ourMs))];
    const lines = rows.map((row) => [row.name, ...row.counts, Math.round(row.theirMs), Math.round(row.ourMs)]);
    table(["Pair", peer, "shipdiff", "both", `${peer}, ms`, "shipdiff, ms"], [...lines, ["all, and the geometric mean", ...sums, ...means.map(Math.round)]]);
  }
}
