// First arguments that would do no harm even if the call were made.

/** @param {string} word */
export function command(word) {
  return `echo ${word}`;
}

/** @param {string} word */
export function address(word) {
  return `https://example.com/${word}`;
}

/** @param {string} word */
export function fileName(word) {
  return `${word}.txt`;
}

/** @param {string} word */
export function expression(word) {
  return `'${word}' + '!'`;
}
