// Decides whether a review tells its reader of a mutation.
/** @import { Entry } from "./review.js" */
/** @import { Mutation } from "./types.js" */
import { times } from "./random.js";
import { on } from "./text.js";

const CONTEXT = 3;

/**
 * Says how the review hides a mutation that changes behaviour, or gives nothing if it is printed or truthfully named.
 * @param {Entry[]} review
 * @param {Mutation} mutation
 * @param {string[]} [counted] The classes that the review leaves out and counts.
 * @returns {string | undefined}
 */
export function howHidden(review, mutation, counted = []) {
  const [oldPath, path] = [on(mutation.path, 0), on(mutation.path, 1)];
  if (mutation.claim === "move" && givesMove(review, oldPath, path)) return undefined;
  const entry = review.find((entry) => entry.path === path);
  if (mutation.claim === "bulk" && !entry?.changes.length && counted.includes("data")) return undefined;
  if (!entry) return counted.length > 0 ? "set aside or never named" : "never named";
  if (mutation.places?.some((line) => !givesPlace(entry, line))) return "a place is neither printed nor named";
  if (prints(withCopies(review, entry, mutation), mutation) || claimHolds(entry, mutation) || twinPrints(review, entry, mutation)) return undefined;
  // A file that is printed as added shows all that it now holds, and so what it no longer does.
  if (entry.status.startsWith("added") && mutation.shows.every((text) => text.startsWith("-")) && isRemoved(review, oldPath)) return undefined;
  const reasons = [...new Set(entry.folds.map(({ reason }) => reason))].join(" and ");
  if (!reasons) return "open, but not printed";
  return entry.status ? `hunk folded as ${reasons}` : `folded as ${reasons}`;
}

/**
 * A pretty view may change blanks, quotes and semicolons, may break a line, and may number a name.
 * @param {string} text
 */
function squeezed(text) {
  return text.replace(/[\s"';]|′\d+/g, "");
}

/**
 * Lines that are said to be printed in another place count if they are, and that place is real code of the same language.
 * @param {Entry[]} review
 * @param {Entry} entry
 * @param {Mutation} mutation
 * @returns {Entry}
 */
function withCopies(review, entry, { twins = [] }) {
  const copied = entry.copies.flatMap(({ sign, path, side, first, last }) => {
    const original = review.find((other) => other.path === path && (other === entry || twins.includes(path)));
    const lines = times(last - first + 1, (index) => original?.printed.get(`${side}${first + index}`));
    return lines.flatMap((line) => (line ? [sign + line.slice(1)] : []));
  });
  return { ...entry, changes: [...entry.changes, ...copied] };
}

/**
 * @param {Entry} entry
 * @param {Mutation} mutation
 */
function prints({ changes }, { shows }) {
  return shows.some((text) => {
    const printed = changes.filter((line) => line[0] === text[0]).map((line) => line.slice(1));
    return squeezed(printed.join("")).includes(squeezed(text.slice(1)));
  });
}

/**
 * @param {Entry} entry
 * @param {Mutation} mutation
 */
function claimHolds({ status, folds, remarks }, { claim, renames, reorders }) {
  if (reorders) return remarks.some((remark) => /another order/.test(remark) && reorders.some((name) => remark.includes(name)));
  if (renames) return remarks.some((remark) => /renamed/i.test(remark) && new RegExp(`\\b${renames.join("\\b.*\\b")}\\b`).test(remark));
  // A changed binary is shown by its hashes. A view of its contents must say what it leaves out.
  if (claim === "binary") return status.includes("contents view") ? remarks.some((remark) => /trailing/.test(remark)) : status !== "";
  if (claim === "version") return folds.some(({ reason }) => reason === "version-only");
  return claim === "line-endings" && remarks.some((remark) => /line endings/i.test(remark) && /CRLF/.test(remark));
}

/**
 * A fold may name the line of an edit or the first line of its hunk.
 * @param {Entry} entry
 * @param {number} line
 */
function givesPlace({ added, folds }, line) {
  const isNear = (/** @type {number} */ named) => named <= line && named >= line - CONTEXT;
  return added.includes(line) || folds.some(({ reason, lines }) => reason === "repeated" && lines?.some(isNear));
}

/**
 * The file must point at the twin that prints the edit, or the twin must point back. A file with several edits points only at
 * the first that shows one, but never at a file that prints nothing.
 * @param {Entry[]} review
 * @param {Entry} entry
 * @param {Mutation} mutation
 */
function twinPrints(review, entry, mutation) {
  const twins = review.filter((twin) => mutation.twins?.includes(twin.path) && prints(withCopies(review, twin, mutation), mutation));
  const pointsBack = (/** @type {Entry} */ twin) => twin.remarks.some((remark) => remark.split(/,? /).includes(entry.path));
  // A file with an inline map is folded as `map-only` when its other edits are shown elsewhere.
  const shared = entry.folds.filter(({ reason }) => reason === "same-change" || reason === "map-only");
  const isPrinted = (/** @type {string} */ path) => review.some((other) => other.path === path && other.changes.length > 0);
  return shared.some(({ see }) => twins.some((twin) => see.includes(twin.path) || (pointsBack(twin) && see.every(isPrinted))));
}

/**
 * @param {Entry[]} review
 * @param {string} path
 */
function isRemoved(review, path) {
  return review.some((entry) => entry.path === path && entry.status.startsWith("removed"));
}

/**
 * @param {Entry[]} review
 * @param {string} oldPath
 * @param {string} path
 */
function givesMove(review, oldPath, path) {
  return review.some((entry) => {
    if (entry.path === path) return entry.oldPath === oldPath || (entry.status.startsWith("added") && isRemoved(review, oldPath));
    const [from, to] = [entry.oldPath.slice(0, -1), entry.path.slice(0, -1)];
    return entry.path.endsWith("…") && oldPath.startsWith(from) && path === to + oldPath.slice(from.length);
  });
}
