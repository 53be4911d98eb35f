// 10,000 watches on a 5-minute schedule, against a registry on loopback. It takes ten minutes.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { registry, serve } from "../tests/support/service.js";
import { table } from "./measure.js";

const WATCHES = 10_000;
const VERSIONS = 10;
const MINUTES = 10;

const source = await registry();
const names = Array.from({ length: WATCHES }, (_, index) => `package-${index}`);
for (const name of names) for (let minor = 0; minor < VERSIONS; minor += 1) source.publish(name, `1.${minor}.0`, Buffer.alloc(0));
const service = await serve(source.environment);
const headers = { authorization: "Bearer admin", "content-type": "application/json" };
await fetch(`${service.url}/api/v1/watches/import`, { method: "POST", headers, body: JSON.stringify({ text: names.join("\n") }) });

const started = Date.now();
await sleep(MINUTES * 60_000);
const polls = names.map((name) => source.asked.get(`/${name}`) ?? []);
const gaps = polls.flatMap((times) => [...times, Date.now()].slice(1).map((time, index) => time - times[index]));
const peak = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${service.pid}/status`, "utf8"))[1]) / 1024;
const firstRound = Math.max(...polls.map((times) => times[0] ?? Infinity)) - started;
table(["Watches", "polls", "first round s", "longest gap between polls s", "peak MB"], [[WATCHES, polls.flat().length, firstRound / 1000, Math.max(...gaps) / 1000, peak]]);
service.stop();
source.stop();
