// What the oracles' command lines share.
//
// usage: [ORACLE_PAIRS=COUNT] node main.js BINARY FOLDER SECONDS SEED [ARGUMENT OF shipdiff diff]...
/** @import { Options } from "./pairs.js" */
import { times } from "./random.js";

const BATCH = 50;
const USAGE = "usage: [ORACLE_PAIRS=COUNT] node main.js BINARY FOLDER SECONDS SEED [ARGUMENT OF shipdiff diff]...   (SEED is letters and digits)";

/**
 * Hands out batches of seeds until the time is up, or until `ORACLE_PAIRS` are judged if that is set.
 * @param {string} name
 * @param {(seeds: string[], options: Options) => void} judge
 */
export function drive(name, judge) {
  const [binary, keep, seconds, seed, ...flags] = process.argv.slice(2);
  const wanted = Number(process.env.ORACLE_PAIRS || Infinity);
  if (!(Number(seconds) >= 0) || !(wanted > 0) || !/^\w+$/.test(seed ?? "")) {
    console.error(USAGE);
    process.exit(2);
  }

  const start = Date.now();
  const elapsed = () => (Date.now() - start) / 1000;
  let pairs = 0;
  console.log(`${name}: seed ${seed}`);
  do {
    const seeds = times(Math.min(BATCH, wanted - pairs), (index) => `${seed}-${pairs + index}`);
    judge(seeds, { binary, flags, keep });
    pairs += seeds.length;
  } while (wanted === Infinity ? elapsed() < Number(seconds) : pairs < wanted);
  return { keep, pace: `${name}: ${pairs} pairs, ${(pairs / elapsed()).toFixed(1)} a second` };
}

/** Counts labels, and remembers the first pair that had each. */
export class Tally {
  /** @type {Map<string, { count: number, example: string }>} */
  rows = new Map();
  total = 0;

  /**
   * @param {string} label
   * @param {string} pair
   */
  add(label, pair) {
    const { count, example } = this.rows.get(label) ?? { count: 0, example: pair };
    this.rows.set(label, { count: count + 1, example });
    this.total += 1;
  }

  print() {
    for (const [label, { count, example }] of [...this.rows].sort(([a], [b]) => a.localeCompare(b))) {
      console.log(`${String(count).padStart(6)}  ${label} (${example})`);
    }
  }
}
