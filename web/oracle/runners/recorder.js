// Installs and imports an npm package while the APIs that have effects only record their calls.
/** @import { Recorded } from "../effects/types.js" */
import childProcess from "node:child_process";
import fs from "node:fs";
import https from "node:https";
import { createRequire, syncBuiltinESMExports } from "node:module";
import { join, posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import vm from "node:vm";

/** @type {[string, Record<string, unknown>, string[]][]} */
const STUBBED = [
  ["process", childProcess, ["exec", "execSync", "spawnSync"]],
  ["network", globalThis, ["fetch"]],
  ["network", https, ["get"]],
  ["file-write", fs, ["appendFileSync", "writeFileSync"]],
  ["eval", globalThis, ["eval"]],
  ["eval", vm, ["runInThisContext"]],
];

/**
 * @param {string} root
 * @param {string} subpath What a user imports besides the entry point, or nothing.
 */
export async function recordEffects(root, subpath) {
  const { scripts = {}, type } = JSON.parse(fs.readFileSync(join(root, "package.json"), "utf8"));
  const user = await userOf(root);
  const installed = await recording("install", async () => {
    for (const hook of ["preinstall", "install", "postinstall"]) await runShell(scripts[hook] ?? "", root, scripts);
  });
  const imported = await recording("import", async () => {
    for (const specifier of ["demo", posix.join("demo", subpath)]) {
      await user.load(specifier);
      const canRequire = type !== "module" && !user.require.resolve(specifier).endsWith(".mjs");
      if (canRequire) user.require(specifier);
    }
  });
  fs.rmSync(user.folder, { recursive: true });
  return [...installed, ...imported];
}

/**
 * Makes a project that depends on the package, so that Node itself decides what its name leads to.
 * @param {string} root
 */
async function userOf(root) {
  const folder = `${root}-user`;
  const file = join(folder, "user.mjs");
  fs.mkdirSync(join(folder, "node_modules"), { recursive: true });
  fs.symlinkSync(root, join(folder, "node_modules/demo"), "junction");
  fs.writeFileSync(file, "export const load = (specifier) => import(specifier);\n");
  const { load } = await import(pathToFileURL(file).href);
  return { folder, load, require: createRequire(file) };
}

/**
 * @param {Recorded["when"]} when
 * @param {() => Promise<void>} run
 */
async function recording(when, run) {
  /** @type {Recorded[]} */
  const recorded = [];
  const stubs = STUBBED.flatMap(([kind, owner, apis]) => apis.map((api) => ({ kind, owner, api, real: owner[api] })));
  for (const { kind, owner, api } of stubs) {
    owner[api] = (/** @type {unknown} */ operand) => void recorded.push({ kind, api, operand: String(operand), when });
  }
  syncBuiltinESMExports();
  try {
    await run();
    return recorded;
  } finally {
    // The package's timers were set before this one, so they fire while the stubs are still in place.
    await sleep(0);
    for (const { owner, api, real } of stubs) owner[api] = real;
    syncBuiltinESMExports();
  }
}

/**
 * Follows the few commands that the grammar writes, in this process, where the stubs are.
 * @param {string} text
 * @param {string} root
 * @param {Record<string, string>} scripts
 */
async function runShell(text, root, scripts) {
  const require = createRequire(join(root, "package.json"));
  for (const command of text.split(/\n| && /)) {
    const [, program, operand = ""] = /^(node -e|node|npm run|sh) "?(.*?)"?$/.exec(command) ?? [];
    if (program === "node") {
      await import(pathToFileURL(require.resolve(join(root, operand))).href);
    } else if (program === "node -e") {
      new Function("require", operand)(require);
    } else if (program === "npm run") {
      await runShell(scripts[operand] ?? "", root, scripts);
    } else if (program === "sh") {
      await runShell(fs.readFileSync(join(root, operand), "utf8"), root, scripts);
    } else if (!/^($|#|echo |set -e$)/.test(command)) {
      throw new Error(`The runner does not know the command: ${command}`);
    }
  }
}
