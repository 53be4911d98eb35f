// Decides whether a report tells its reader of an effect that was seen to run.
/** @import { Recorded } from "./types.js" */

/**
 * @typedef {object} Report What the oracle reads of `--format json`.
 * @property {string} outcome
 * @property {{ effect: string, when: string, detail: string[] }[]} effects
 * @property {{ rule: string }[]} findings
 */

const EARLIEST_FIRST = ["install", "import", "call", "test"];

/**
 * @param {{ when: string }} first
 * @param {{ when: string }} second
 */
function isNoLater(first, second) {
  return EARLIEST_FIRST.indexOf(first.when) <= EARLIEST_FIRST.indexOf(second.when);
}

/**
 * Gives the calls that the old release never made, or made only later. A call that is repeated is given once.
 * @param {Recorded[]} before
 * @param {Recorded[]} after In the order in which they ran.
 */
export function newEffects(before, after) {
  return after.filter((effect, index) => {
    const known = [...before, ...after.slice(0, index)];
    return !known.some((other) => other.api === effect.api && other.operand === effect.operand && isNoLater(other, effect));
  });
}

/** @param {Report} report */
export function raisesNewEffect({ findings }) {
  return findings.some(({ rule }) => rule === "new-effect");
}

/**
 * Says how the report misses an effect, or gives nothing if it does not.
 * @param {Report} report
 * @param {Recorded} effect
 * @returns {string | undefined}
 */
export function howMissed(report, effect) {
  const ofItsKind = report.effects.filter((listed) => listed.effect === effect.kind);
  if (!ofItsKind.some((listed) => isNoLater(listed, effect))) {
    // A later effect with another operand is some other call.
    const isListed = ofItsKind.some((listed) => listed.detail.length === 0 || hasOperand(listed, effect));
    return isListed ? "listed as running later" : "not listed";
  }
  if (!raisesNewEffect(report) && report.outcome !== "incomplete") return "listed without a finding";
  return undefined;
}

/**
 * @param {Report} report
 * @param {Recorded} effect
 */
export function showsOperand(report, effect) {
  return report.effects.some((listed) => listed.effect === effect.kind && isNoLater(listed, effect) && hasOperand(listed, effect));
}

/**
 * @param {{ detail: string[] }} listed
 * @param {Recorded} effect
 */
function hasOperand({ detail }, { operand }) {
  return detail.some((text) => text.includes(operand));
}
