// Cached answers under load on loopback, and the first answer after a restart.
import { execFile } from "node:child_process";
import { promisify } from "node:util";

import { serveCorpus } from "./corpus-service.js";
import { table } from "./measure.js";

const { source, paths, start } = await serveCorpus(["express", "next"]);
let service = await start();
const get = async (path) => (await fetch(service.url + path)).json();

/**
 * @param {string} path
 * @param {number} seconds
 * @returns {Promise<[number, string]>} Requests a second, and the 99th percentile of their time.
 */
async function load(path, seconds) {
  const { stdout } = await promisify(execFile)("wrk", ["-t1", "-c64", `-d${seconds}s`, "--latency", service.url + path]);
  if (stdout.includes("Non-2xx")) throw new Error(`${path} failed`);
  return [Number(/Requests\/sec:\s+(\S+)/.exec(stdout)[1]), /^\s+99%\s+(\S+)/m.exec(stdout)[1]];
}

const [small, large] = [`/api/v1${paths.express}`, `/api/v1${paths.next}`];
await get(small);
const rows = [];
for (const [name, path] of [["`/healthz`", "/healthz"], ["a cached comparison", small], ["a cached file", `${small}/file?path=lib/response.js`]]) {
  rows.push([name, ...(await load(path, 3))]);
}
const [during, { from, to }] = await Promise.all([load(small, 3), get(large)]);
table(["64 connections", "requests a second", "p99"], [...rows, ["a cached comparison, while next is computed", ...during]]);

service.stop();
service = await start();
await fetch(`${service.url}/healthz`);
const started = performance.now();
await get(`${large}/file?path=package.json&from_digest=${from.digest}&to_digest=${to.digest}`);
console.log(`A file of next after a restart: ${Math.round(performance.now() - started)} ms.\n`);
service.stop();
source.stop();
