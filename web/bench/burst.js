// Fifty different large cold comparisons at once: the memory of the service and its workers, and a cached page meanwhile.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { registry, serve } from "../tests/support/service.js";
import { pairs, resident, table } from "./measure.js";

const COMPARISONS = 50;
const LARGE = ["next", "typescript", "@mui/icons-material", "three"];

const [source, corpus] = [await registry(), pairs()];
/** Publishes a pair of the corpus under a name of its own, with a time in each gzip header that makes it another archive. */
function publish(name, number) {
  corpus.find((it) => it.name === name).files.forEach((file, side) => {
    const archive = readFileSync(file);
    archive.writeUInt32LE(number, 4);
    source.publish(`copy-${number}`, `1.0.${side}`, archive);
  });
  return `/npm/copy-${number}/1.0.0/1.0.1`;
}
const cached = publish("express", COMPARISONS);
const paths = Array.from({ length: COMPARISONS }, (_, number) => publish(LARGE[number % LARGE.length], number));
const service = await serve(source.environment);
await (await fetch(service.url + cached)).text();

let [peak, retries, isDone] = [0, 0, false];
const sampler = setInterval(() => (peak = Math.max(peak, resident(service.pid))), 20);
async function compare(path) {
  for (;;) {
    const response = await fetch(`${service.url}/api/v1${path}`);
    const text = await response.text();
    if (response.ok) return;
    if (response.status !== 503) throw new Error(text);
    retries += 1;
    await sleep(Number(response.headers.get("retry-after")) * 1000);
  }
}
async function readCached() {
  const times = [];
  while (!isDone) {
    const [asked, response] = [performance.now(), await fetch(service.url + cached)];
    if (!response.ok) throw new Error(await response.text());
    await response.text();
    times.push(performance.now() - asked);
    await sleep(100);
  }
  return times.sort((a, b) => a - b);
}
const started = performance.now();
const [times] = await Promise.all([readCached(), Promise.all(paths.map(compare)).then(() => (isDone = true))]);
clearInterval(sampler);
table(
  ["Cold comparisons", "all done, s", "503s", "peak MB", "cached page: median ms", "longest ms"],
  [[COMPARISONS, (performance.now() - started) / 1000, retries, peak, times[times.length >> 1], times.at(-1)]],
);
service.stop();
source.stop();
