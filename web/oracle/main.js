// Runs the oracle for a time, and prints a tally of its faults.
//
// usage: node main.js BINARY FOLDER SECONDS SEED [ARGUMENT OF shipdiff diff]...
import { examine } from "./oracle.js";
import { times } from "./random.js";

const BATCH = 50;

const [binary, keep, seconds, seed, ...flags] = process.argv.slice(2);
if (!(Number(seconds) >= 0) || !/^\w+$/.test(seed ?? "")) {
  console.error("usage: node main.js BINARY FOLDER SECONDS SEED [ARGUMENT OF shipdiff diff]...   (SEED is letters and digits)");
  process.exit(2);
}

/** @type {Map<string, { count: number, example: string }>} */
const tally = new Map();
const start = Date.now();
const elapsed = () => (Date.now() - start) / 1000;
let [pairs, different] = [0, 0];
console.log(`oracle: seed ${seed}`);
do {
  for (const verdict of examine(times(BATCH, (index) => `${seed}-${pairs + index}`), { binary, flags, keep })) {
    different += verdict.different;
    for (const { kind, depth, how } of verdict.faults) {
      const label = `${how}: ${kind}, at ${depth} depth`;
      const { count, example } = tally.get(label) ?? { count: 0, example: verdict.seed };
      tally.set(label, { count: count + 1, example });
    }
  }
  pairs += BATCH;
} while (elapsed() < Number(seconds));

let hidden = 0;
for (const [label, { count, example }] of [...tally].sort(([a], [b]) => a.localeCompare(b))) {
  console.log(`${String(count).padStart(6)}  ${label} (oracle-${example})`);
  hidden += count;
}
console.log(`oracle: ${pairs} pairs, ${(pairs / elapsed()).toFixed(1)} a second; ${different} mutations changed behaviour, and a review hid one ${hidden} times`);
if (hidden > 0) {
  console.log(`The failing pairs are in ${keep}, each with its reviews and its faults.`);
  process.exitCode = 1;
}
