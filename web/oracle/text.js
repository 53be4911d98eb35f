// Writes both releases of a text at once.
/** @import { File, Side, Text } from "./types.js" */

/** @type {Side[]} */
export const SIDES = [0, 1];

/**
 * @param {Text} text
 * @param {Side} side
 */
export function on(text, side) {
  return typeof text === "string" ? text : text[side];
}

/**
 * @param {File} file
 * @param {Side} side
 */
export function contents({ text, encode }, side) {
  return encode ? encode(on(text, side), side) : on(text, side);
}

/**
 * @param {(side: Side) => string} make
 * @returns {[string, string]}
 */
export function sides(make) {
  return [make(0), make(1)];
}

/**
 * A template tag: both`x = ${["1", "2"]}` is `["x = 1", "x = 2"]`.
 * @param {TemplateStringsArray} strings
 * @param {Text[]} values
 */
export function both(strings, ...values) {
  return sides((side) => strings.map((string, index) => string + on(values[index] ?? "", side)).join(""));
}

/**
 * @param {Text[]} texts
 * @param {string} separator
 */
export function joined(texts, separator) {
  return sides((side) => texts.map((text) => on(text, side)).join(separator));
}

/** @param {Text[]} texts */
export function lines(texts) {
  return joined([...texts, ""], "\n");
}

/**
 * @param {Text} text
 * @param {(text: string, side: Side) => string} change
 */
export function mapped(text, change) {
  return sides((side) => change(on(text, side), side));
}
