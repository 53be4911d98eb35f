// Cached answers under load on loopback, and the first answer after a restart. Each build keeps its best run.
import { execFile } from "node:child_process";
import { promisify } from "node:util";

import { serveCorpus } from "./corpus-service.js";
import { BUILDS, inTurn, table } from "./measure.js";

const ROUNDS = Number(process.env.ROUNDS ?? 2);
const SECONDS = 3;

/**
 * @param {string} url
 * @returns {Promise<{ rate: number, p99: string }>} Requests a second, and the 99th percentile of their time.
 */
async function load(url) {
  const { stdout } = await promisify(execFile)("wrk", ["-t1", "-c64", `-d${SECONDS}s`, "--latency", url]);
  if (stdout.includes("Non-2xx")) throw new Error(`${url} failed`);
  return { rate: Number(/Requests\/sec:\s+(\S+)/.exec(stdout)[1]), p99: /^\s+99%\s+(\S+)/m.exec(stdout)[1] };
}

/** @param {string} binary */
async function measureService(binary) {
  const { source, paths, start } = await serveCorpus(["express", "next"]);
  let service = await start(binary);
  const get = async (path) => (await fetch(service.url + path)).json();
  const [small, large] = [`/api/v1${paths.express}`, `/api/v1${paths.next}`];
  await get(small);
  const loads = {
    "`/healthz`": await load(`${service.url}/healthz`),
    "a cached comparison": await load(service.url + small),
    "a cached file": await load(`${service.url}${small}/file?path=lib/response.js`),
  };
  const [during, { from, to }] = await Promise.all([load(service.url + small), get(large)]);
  loads["a cached comparison, while next is computed"] = during;

  service.stop();
  service = await start(binary);
  await fetch(`${service.url}/healthz`);
  const started = performance.now();
  await get(`${large}/file?path=package.json&from_digest=${from.digest}&to_digest=${to.digest}`);
  const restartMs = performance.now() - started;
  service.stop();
  source.stop();
  return { loads, restartMs };
}

const [bestLoads, bestRestarts] = [new Map(), new Map()];
for (let round = 0; round < ROUNDS; round += 1) {
  for (const { binary, label } of inTurn(BUILDS, round)) {
    const { loads, restartMs } = await measureService(binary);
    for (const [name, run] of Object.entries(loads)) {
      if (!(bestLoads.get(name + label)?.rate > run.rate)) bestLoads.set(name + label, run);
    }
    bestRestarts.set(label, Math.min(restartMs, bestRestarts.get(label) ?? Infinity));
  }
}
table(["64 connections", "requests a second", "p99"], [...bestLoads].map(([name, { rate, p99 }]) => [name, rate, p99]));
for (const [label, ms] of bestRestarts) console.log(`A file of next after a restart${label}: ${Math.round(ms)} ms.\n`);
