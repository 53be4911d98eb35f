import { createHash } from "node:crypto";

/** Mulberry32: the same seed gives the same choices everywhere. */
export class Random {
  /** @param {string} seed */
  constructor(seed) {
    /** @type {number} */
    this.state = createHash("sha256").update(seed).digest().readInt32LE();
  }

  /** @param {number} limit */
  below(limit) {
    this.state = (this.state + 0x6d2b79f5) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 15), this.state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) % limit;
  }

  /** @param {number} percent */
  chance(percent) {
    return this.below(100) < percent;
  }

  /**
   * @template T
   * @param {readonly T[]} choices
   */
  pick(choices) {
    return /** @type {T} */ (choices[this.below(choices.length)]);
  }

  /**
   * @template T
   * @param {Record<string, T>} choices
   */
  entry(choices) {
    return this.pick(Object.entries(choices));
  }

  /** Eight hex digits with both letters and numbers, as a bundler puts in a name. */
  hash() {
    return times(4, () => this.pick([..."abcdef"]) + this.below(10)).join("");
  }
}

/**
 * @template T
 * @param {number} count
 * @param {(index: number) => T} make
 */
export function times(count, make) {
  return Array.from({ length: count }, (_, index) => make(index));
}
