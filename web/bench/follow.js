// A whole registry's feed on loopback, at three releases a second for ten minutes.
//
// The releases are those of the three monthly updates, with every file of a Python release. Each comes under
// a new name and with other bytes, so that nothing is reused: both sides are downloaded and analysed every time.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { eventually, receiver, scratch, serve, tarball } from "../tests/support/service.js";
import { resident, table } from "./measure.js";
import { mirror } from "./mirror.js";

const SECONDS = Number(process.env.SECONDS_TO_RUN ?? 600);
const PER_SECOND = 3;
/** A release with dozens of wheels costs as much as a hundred others, so its share decides the result. */
const MANY_WHEELS_EVERY = Number(process.env.MANY_WHEELS_EVERY ?? 200);
const CACHE_MB = 1000;
const LONG_AGO = "2024-01-01T00:00:00Z";

const rowsOf = (file) => readFileSync(join(import.meta.dirname, file), "utf8").trim().split("\n").map((row) => row.split("\t"));
const monthly = (file, ecosystem) => rowsOf(`updates/${file}.tsv`).map(([name, ...versions]) => [ecosystem, name, ...versions.slice(-2)]);
const wanted = [...monthly("web", "npm"), ...monthly("api", "npm"), ...monthly("python", "pypi")];

const real = await mirror();
const download = async (url) => Buffer.from(await (await fetch(url)).arrayBuffer());

/** @returns Both versions' files, each with the registry's entry for it. */
async function load([ecosystem, name, ...versions]) {
  const listing = await (await fetch(ecosystem === "npm" ? `${real.url}/npm/${name}` : `${real.url}/simple/${name}/`)).json();
  const sides = [];
  for (const version of versions) {
    const isOfVersion = ({ filename }) => filename.includes(`-${version}-`) || filename.endsWith(`-${version}.tar.gz`);
    const entries = ecosystem === "npm" ? [listing.versions[version]].filter(Boolean) : listing.files.filter(isOfVersion);
    const files = [];
    for (const entry of entries) files.push({ entry, bytes: await download(entry.dist?.tarball ?? entry.url) });
    sides.push({ version, files });
  }
  return { ecosystem, sides };
}
const mix = [];
for (const row of wanted.filter(([, , from, to]) => from && to && from !== to)) mix.push(await load(row).catch(() => undefined));
const samples = mix.filter((sample) => sample?.sides.every((side) => side.files.length > 0));
const hasManyWheels = ({ sides }) => sides[1].files.length > 3;
const [large, ordinary] = [samples.filter(hasManyWheels), samples.filter((sample) => !hasManyWheels(sample))];
real.stop();

/** The same files in other bytes: a gzip header has a time, and so have both headers of a zip file's first entry. */
function stamped(bytes, number) {
  const copy = Buffer.from(bytes);
  const places = bytes[0] === 0x1f ? [4] : [10, bytes.readUInt32LE(bytes.lastIndexOf("PK\x05\x06") + 16) + 12];
  for (const place of places) copy.writeUInt32LE(number, place);
  return copy;
}

const [replies, logs] = [new Map(), { npm: [], pypi: [] }];
const server = createServer(async (request, response) => {
  const url = new URL(request.url, "http://127.0.0.1");
  const sent = Buffer.concat(await request.toArray()).toString();
  const xml = (value) => `<methodResponse><params><param><value>${value}</value></param></params></methodResponse>`;
  const array = (values) => `<array><data>${values.map((value) => `<value>${value}</value>`).join("")}</data></array>`;
  const after = (log, serial) => log.map((id, index) => ({ id, seq: index + 1 })).slice(serial);
  if (url.pathname === "/") return response.end(JSON.stringify({ update_seq: logs.npm.length }));
  if (url.pathname === "/registry/_changes") return response.end(JSON.stringify({ results: after(logs.npm, Number(url.searchParams.get("since"))) }));
  if (url.pathname === "/pypi" && sent.includes("last_serial")) return response.end(xml(logs.pypi.length));
  if (url.pathname === "/pypi") return response.end(xml(array(after(logs.pypi, Number(/<int>(\d+)/.exec(sent)[1])).map(({ id, seq }) => array([id, "", 0, "", seq])))));
  const body = replies.get(url.pathname)?.();
  response.writeHead(body ? 200 : 404, { "content-type": "application/json" }).end(body);
});
await once(server.listen(0, "127.0.0.1"), "listening");
const base = `http://127.0.0.1:${server.address().port}`;

function publish(name, { ecosystem, sides }, number) {
  const listing = { versions: {}, time: {}, files: [] };
  sides.forEach(({ version, files }, index) => {
    const time = index === sides.length - 1 ? new Date().toISOString() : LONG_AGO;
    for (const { entry, bytes } of files) {
      const filename = entry.filename?.replace(/^.*?-(?=\d)/, `${name}-`) ?? `${name}-${version}.tgz`;
      const [url, hash] = [`${base}/files/${filename}`, createHash("sha256").update(stamped(bytes, number))];
      replies.set(`/files/${filename}`, () => stamped(bytes, number));
      if (ecosystem === "pypi") listing.files.push({ filename, url, hashes: { sha256: hash.digest("hex") }, "upload-time": time });
      else listing.versions[version] = { ...entry, name: undefined, dist: { tarball: url, integrity: `sha256-${hash.digest("base64")}` } };
      listing.time[version] = time;
    }
  });
  const json = JSON.stringify(listing);
  replies.set(ecosystem === "npm" ? `/${name}` : `/simple/${name}/`, () => json);
  logs[ecosystem].push(name);
}

const [folder, hook] = [scratch(), await receiver()];
const service = await serve({
  SHIPDIFF_DATA_DIR: folder,
  SHIPDIFF_MAX_CACHE: `${CACHE_MB}MB`,
  ...{ SHIPDIFF_NPM_REGISTRY: base, SHIPDIFF_PYPI_INDEX: `${base}/simple`, SHIPDIFF_NPM_FEED: base, SHIPDIFF_PYPI_FEED: base },
});
const headers = { authorization: "Bearer admin", "content-type": "application/json" };
const watch = (body) => fetch(`${service.url}/api/v1/watches`, { method: "POST", headers, body: JSON.stringify({ schedule: "1s", ...body }) });
const metric = async (name) => Number(new RegExp(`^shipdiff_${name} (\\d+)`, "m").exec(await (await fetch(`${service.url}/metrics`)).text())?.[1] ?? 0);

const named = { ecosystem: "npm", sides: [] };
function publishNamed() {
  const version = `1.0.${named.sides.length}`;
  const bytes = tarball({ "package.json": JSON.stringify({ version }), "index.js": `exports.version = "${version}";\n` });
  named.sides.push({ version, files: [{ entry: { version }, bytes }] });
  publish("named", named, 0);
}
publishNamed();
await watch({ ecosystem: "npm", name: "named", notify: [{ kind: "webhook", url: hook.url }] });
await sleep(2000);

/** The median milliseconds from a release of the named package to its alert, and of a page that is cached. */
async function probe(isDone) {
  const [alerts, pages] = [[], []];
  while (!isDone(alerts.length)) {
    await sleep(3000 + Math.random() * 1000);
    const [told, published] = [hook.requests.length, performance.now()];
    publishNamed();
    while (hook.requests.length === told) await sleep(10);
    alerts.push(performance.now() - published);
    await (await fetch(`${service.url}/npm/named/1.0.0/1.0.1`)).text();
    const asked = performance.now();
    await (await fetch(`${service.url}/npm/named/1.0.0/1.0.1`)).text();
    pages.push(performance.now() - asked);
  }
  return [alerts, pages].flatMap((times) => [times.sort((a, b) => a - b)[times.length >> 1], times.at(-1)]);
}
const processorSeconds = () => readFileSync(`/proc/${service.pid}/stat`, "utf8").split(" ").slice(13, 17).reduce((sum, ticks) => sum + ticks / 100, 0);
const megabytes = (...paths) => Number(execFileSync("du", ["-smc", ...paths], { cwd: folder, encoding: "utf8", stdio: ["ignore", "pipe", "ignore"] }).trim().split("\n").at(-1).split("\t")[0]);

await Promise.all(["npm", "pypi"].map((ecosystem) => watch({ ecosystem, name: "*" })));
const idle = await probe((count) => count === 8);

const [total, started, usedBefore] = [SECONDS * PER_SECOND, performance.now(), processorSeconds()];
let [peak, lag, cache, isPublished] = [0, 0, 0, false];
const sampler = setInterval(() => (peak = Math.max(peak, resident(service.pid))), 100);
const gauge = setInterval(async () => {
  for (const ecosystem of ["npm", "pypi"]) lag = Math.max(lag, await metric(`feed_lag_seconds{ecosystem="${ecosystem}"}`));
  cache = Math.max(cache, (await metric('stored_bytes{kind="cache"}')) / 1e6);
}, 2000);
const probing = probe(() => isPublished);
for (let number = 1; number <= total; number += 1) {
  await sleep(Math.max(0, started + (number * 1000) / PER_SECOND - performance.now()));
  // A prime stride mixes the three updates.
  const sample = number % MANY_WHEELS_EVERY === 0 ? large[(number / MANY_WHEELS_EVERY) % large.length] : ordinary[(number * 7919) % ordinary.length];
  publish(`copy${number}x`, sample, number);
}
isPublished = true;
const busy = await probing;
const events = [];
await eventually(async () => {
  const page = await (await fetch(`${service.url}/api/v1/events?name=copy*&limit=1000&after=${events.at(-1)?.id ?? 0}`)).json();
  events.push(...page.events);
  await sleep(900);
  return events.length >= total;
});
const seconds = (performance.now() - started) / 1000;
[sampler, gauge].forEach(clearInterval);
await sleep(2000);

const [used, evidence] = [processorSeconds() - usedBefore, (await metric('stored_bytes{kind="evidence"}')) / 1e6];
const flagged = events.filter((event) => event.state === "open").length;
table(
  ["Releases", "ordinary samples", "with many wheels", "events", "packages", "open", "all done, s", "most lag, s", "peak MB", "most cache MB", "core ms each", "evidence MB", "database MB"],
  [[total, ordinary.length, large.length, events.length, new Set(events.map((event) => event.name)).size, flagged, seconds, lag, peak, cache, (used * 1000) / total, evidence, megabytes("shipdiff.db")]],
);
table(["Node", "named alert: median ms", "longest", "cached page: median ms", "longest"], [["idle", ...idle], ["following", ...busy]]);
service.stop();
server.close().closeAllConnections();
