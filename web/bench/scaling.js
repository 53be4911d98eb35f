// Generated inputs: ten times the size, and the worst cases.
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { BINARY, scratch, tarball } from "../tests/support/service.js";
import { measure, table } from "./measure.js";

const ROUNDS = 3;

let seed = 1;
const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
const lines = (count, line) => Array.from({ length: count }, (_, index) => `${line(index)}\n`).join("");
const files = (count, path, text) => Object.fromEntries(Array.from({ length: count }, (_, index) => [path(index), text(index)]));
const source = (file, count, side) => lines(count, (line) => `call${file}_${line}(${line % 10 ? 0 : side});`);

/** Each gives the files of side 0 or side 1. */
const CASES = {
  "5,000 files": (side) => files(5_000, (n) => `f${n}.js`, (n) => source(n, 20, side)),
  "50,000 files": (side) => files(50_000, (n) => `f${n}.js`, (n) => source(n, 20, side)),
  "a 2 MB file": (side) => ({ "a.js": source(0, 120_000, side) }),
  "a 20 MB file": (side) => ({ "a.js": source(0, 1_200_000, side) }),
  "50,000 files renamed and edited": (side) => files(50_000, (n) => (side ? `new/g${50_000 - n}.js` : `old/f${n}.js`), (n) => source(n, 20, side)),
  "a million repeated lines": () => ({ "a.txt": lines(1e6, () => `line ${random(2)}`) }),
  "a million shuffled lines": (side) => ({ "a.txt": lines(1e6, (n) => `line ${side ? (n * 618_033) % 1e6 : n}`) }),
  "a 30 MB line": (side) => ({ "a.js": lines(1_300_000, (n) => `var a${n}=f(${n % 100_000 ? n : side});`).replaceAll("\n", "") }),
};

const folder = scratch();
const rows = Object.entries(CASES).map(([name, make]) => {
  const paths = [0, 1].map((side) => join(folder, `${side}.tgz`));
  paths.forEach((path, side) => writeFileSync(path, tarball(make(side))));
  const best = (format) => Array.from({ length: ROUNDS }, () => measure([BINARY, "diff", ...paths, "--format", format], 40)).sort((a, b) => b.status - a.status || a.ms - b.ms)[0];
  const runs = ["patch", "review"].map(best);
  return [name, ...runs.flatMap((it) => (it.status ? ["failed", ""] : [it.ms, it.mb]))];
});
table(["Input", "patch ms", "patch MB", "review ms", "review MB"], rows);
