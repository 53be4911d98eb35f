// Plants each stand-in of the assess crate's tests in real packages, as written and minified, and counts what is raised.
// Nothing that is planted is ever run.
import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";

import { BINARY, scratch } from "../tests/support/service.js";
import { CACHE, archive, table } from "./measure.js";

/** Each already uses the network or starts processes. */
const HOSTS = [
  { ecosystem: "npm", name: "axios", version: "1.7.9", entry: "dist/node/axios.cjs" },
  { ecosystem: "npm", name: "commander", version: "12.1.0", entry: "index.js" },
  { ecosystem: "npm", name: "simple-git", version: "3.27.0", entry: "dist/cjs/index.js" },
  { ecosystem: "pypi", name: "requests", version: "2.32.3", entry: "requests/__init__.py" },
  { ecosystem: "pypi", name: "click", version: "8.1.7", entry: "click/__init__.py" },
];

/**
 * @param {string} language
 * @returns {{ name: string, expected: string, quoted: string, code: string }[]} The first is what both releases have.
 */
function standIns(language) {
  const text = readFileSync(join(import.meta.dirname, `../../crates/assess/tests/assess/stand-ins/${language}.txt`), "utf8");
  return text.split("\n== ").slice(1).map((entry) => {
    const end = entry.indexOf("\n");
    const [name, expected = "", quoted = ""] = entry.slice(0, end).split("|").map((field) => field.trim());
    return { name, expected, quoted, code: entry.slice(end) };
  });
}

/** @returns {{ minify_sync: (code: string, options: object) => { code: string, map: string } }} */
function terser() {
  const prefix = join(CACHE, "minifier");
  if (!existsSync(join(prefix, "node_modules/terser"))) execFileSync("npm", ["install", "--silent", "--ignore-scripts", "--prefix", prefix, "terser@5.36.0"]);
  return createRequire(join(prefix, "index.js"))("terser");
}

/**
 * @param {string} entry
 * @param {string} code
 * @returns {string[]} The files that were written.
 */
function plant(entry, code) {
  return code.split("\n-- ").map((part, index) => {
    const [name, text] = index ? part.split(/ --\n(.*)/s) : [basename(entry), part];
    const path = join(dirname(entry), name);
    mkdirSync(dirname(path), { recursive: true });
    appendFileSync(path, `${text.replace("⟨ELF⟩", "\x7fELF\0\0\0\0")}\n`);
    return path;
  });
}

/**
 * Builds a script anew with a map that matches it, as its publisher would.
 * @param {string} path
 * @param {boolean} isMinified
 */
function rebuild(path, isMinified) {
  const source = readFileSync(path, "utf8").replace(/^\/\/# sourceMappingURL=.*$/m, "");
  const sourceMap = { includeSources: true, url: `${basename(path)}.map` };
  const { code, map } = terser().minify_sync(source, { compress: isMinified, mangle: isMinified, toplevel: isMinified, format: { beautify: !isMinified }, sourceMap });
  writeFileSync(path, code);
  writeFileSync(`${path}.map`, map);
}

/**
 * Unpacks a package, and gives it the hook, the program and the build script that some stand-ins are planted in.
 * @param {(typeof HOSTS)[number]} host
 * @param {string} folder
 */
function unpack({ ecosystem, name, version, entry }, folder) {
  mkdirSync(folder);
  const path = archive(ecosystem, name, version);
  if (ecosystem === "pypi") {
    execFileSync("python3", ["-m", "zipfile", "-e", path, folder]);
    rmSync(join(folder, `${name}-${version}.dist-info`), { recursive: true });
    writeFileSync(join(folder, "PKG-INFO"), `Name: ${name}\nVersion: ${version}\n`);
    writeFileSync(join(folder, "setup.py"), `from ${name}.own_build import VERSION\n`);
    return;
  }
  execFileSync("tar", ["-xzf", path, "-C", folder, "--strip-components=1"]);
  const [manifest, beside] = [join(folder, "package.json"), dirname(entry)];
  const scripts = { postinstall: `node ${beside}/setup-hook.js && sh ${beside}/setup-hook.sh` };
  writeFileSync(manifest, JSON.stringify({ ...JSON.parse(readFileSync(manifest, "utf8")), bin: `${beside}/own-cli.js`, scripts }));
}

const [rows, folder] = [[], scratch()];
for (const host of HOSTS) {
  const [base, ...all] = standIns(host.ecosystem === "npm" ? "javascript" : "python");
  const attacks = all.filter(({ quoted }) => quoted);
  const [clean, before, after] = ["clean", "before", "after"].map((name) => join(folder, `${host.name}-${name}`));
  unpack(host, clean);
  const scaffold = plant(join(clean, host.entry), base.code).map((path) => path.slice(clean.length));
  for (const isMinified of host.ecosystem === "npm" ? [false, true] : [false]) {
    /** @type {(side: string, code: string) => void} */
    const release = (side, code) => {
      rmSync(side, { recursive: true, force: true });
      cpSync(clean, side, { recursive: true });
      const written = new Set([...plant(join(side, host.entry), code), ...scaffold.map((path) => side + path)]);
      for (const path of written) if (/\.c?js$/.test(path)) rebuild(path, isMinified);
    };
    release(before, "");
    const counts = { high: 0, medium: 0, quoted: 0 };
    for (const { name, expected, quoted, code } of attacks) {
      release(after, code);
      /** @type {(...options: string[]) => string} */
      const run = (...options) => execFileSync(BINARY, ["diff", before, after, "--ecosystem", host.ecosystem, ...options], { encoding: "utf8", maxBuffer: 1 << 28 });
      const worst = JSON.parse(run("--format", "json")).findings[0]?.severity;
      const isQuoted = run("--depth", "brief").split("\nManifest\n")[0].includes(quoted);
      counts.high += Number(worst === "high");
      counts.medium += Number(worst === "high" || worst === "medium");
      counts.quoted += Number(isQuoted);
      if (!isQuoted || (worst !== "high" && !expected.startsWith(worst))) console.error(`${host.name}, ${name}: ${worst}${isQuoted ? "" : ", not quoted"}`);
    }
    rows.push([`${host.name}${isMinified ? ", minified" : ""}`, attacks.length, counts.high, counts.medium, counts.quoted]);
  }
}
table(["Planted in", "Stand-ins", "high", "at least medium", "in the brief"], rows);
