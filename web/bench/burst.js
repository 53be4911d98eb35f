// Fifty different large cold comparisons at once: the memory of the service and its workers, and a cached page meanwhile.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { registry, serve } from "../tests/support/service.js";
import { BUILDS, inTurn, pairs, resident, table } from "./measure.js";

const ROUNDS = Number(process.env.ROUNDS ?? 1);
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

/**
 * @param {string} url
 * @returns {Promise<number>} How often it was turned away first.
 */
async function compare(url) {
  for (let refusals = 0; ; refusals += 1) {
    const response = await fetch(url);
    const text = await response.text();
    if (response.ok) return refusals;
    if (response.status !== 503) throw new Error(text);
    await sleep(Number(response.headers.get("retry-after")) * 1000);
  }
}

/**
 * @param {string} url
 * @param {() => boolean} isDone
 * @returns {Promise<number[]>} The milliseconds that each read took, in order of size.
 */
async function keepReading(url, isDone) {
  const times = [];
  while (!isDone()) {
    const [asked, response] = [performance.now(), await fetch(url)];
    if (!response.ok) throw new Error(await response.text());
    await response.text();
    times.push(performance.now() - asked);
    await sleep(100);
  }
  return times.sort((a, b) => a - b);
}

/** @param {string} binary */
async function burst(binary) {
  const service = await serve(source.environment, binary);
  await (await fetch(service.url + cached)).text();
  let [peak, isDone] = [0, false];
  const sampler = setInterval(() => (peak = Math.max(peak, resident(service.pid))), 20);
  const started = performance.now();
  const comparisons = Promise.all(paths.map((path) => compare(`${service.url}/api/v1${path}`))).finally(() => (isDone = true));
  const [times, refusals] = await Promise.all([keepReading(service.url + cached, () => isDone), comparisons]);
  clearInterval(sampler);
  service.stop();
  return [(performance.now() - started) / 1000, refusals.reduce((sum, count) => sum + count), peak, times[times.length >> 1], times.at(-1)];
}

const rows = [];
for (let round = 0; round < ROUNDS; round += 1) {
  for (const { binary, label } of inTurn(BUILDS, round)) rows.push([COMPARISONS + label, ...(await burst(binary))]);
}
table(["Cold comparisons", "all done, s", "503s", "peak MB", "cached page: median ms", "longest ms"], rows);
source.stop();
