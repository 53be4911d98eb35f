// The service, with real packages behind a registry on loopback.
import { readFileSync } from "node:fs";

import { registry, scratch, serve } from "../tests/support/service.js";
import { pairs } from "./measure.js";

/** @param {string[]} names */
export async function serveCorpus(names) {
  const [source, paths] = [await registry(), {}];
  for (const { name, from, to, files } of pairs().filter((it) => names.includes(it.name))) {
    [from, to].forEach((version, side) => source.publish(name, version, readFileSync(files[side])));
    paths[name] = `/npm/${name}/${from}/${to}`;
  }
  const environment = { ...source.environment, SHIPDIFF_DATA_DIR: scratch() };
  return { source, paths, start: (binary) => serve(environment, binary) };
}
