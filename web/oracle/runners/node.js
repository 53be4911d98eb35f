// Reads a JSON list of files to run, and prints the output of each, or the error that stopped it.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { runInNewContext } from "node:vm";

import { recordEffects } from "./recorder.js";

/** @type {Record<string, (file: string) => Promise<unknown>>} */
const LOADERS = {
  commonjs: async (file) => createRequire(file)(file).out,
  module: async (file) => (await import(pathToFileURL(file).href)).out,
  async classic(file) {
    const globals = {};
    runInNewContext(readFileSync(file, "utf8"), globals);
    return Object.keys(globals);
  },
};

const results = [];
// Every release has a folder of its own, so no module is ever found in the cache of another.
for (const { as, root, path } of JSON.parse(readFileSync(0, "utf8"))) {
  try {
    const output = as === "effects" ? await recordEffects(root, path) : await LOADERS[as]?.(join(root, path));
    results.push({ output: JSON.stringify(output) });
  } catch (error) {
    results.push({ error: String(error) });
  }
}
console.log(JSON.stringify(results));
