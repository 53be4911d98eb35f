// Reads the text of `--format review` for what it tells a reader about each file.
import { posix } from "node:path";

/**
 * @typedef {{ reason: string, see: string[], lines?: number[] }} Fold
 *
 * @typedef {{ sign: string, path: string, side: string, first: number, last: number }} Copy Changed lines that another place is said to print.
 *
 * @typedef {object} Entry
 * @property {string} oldPath
 * @property {string} path It ends in `/…` where a folder's files are only counted.
 * @property {string} status Empty for a folded file.
 * @property {string[]} changes The `+` and `-` lines.
 * @property {number[]} added The numbers of the `+` lines.
 * @property {Map<string, string>} printed Each `+` and `-` line, by its sign and number.
 * @property {Copy[]} copies
 * @property {string[]} remarks The `#` lines.
 * @property {Fold[]} folds Of the whole file, or of some of its hunks.
 */

const COPY = /^# (\d+) (added|removed) lines are the same as ([+-])(\d+) to [+-](\d+) of (.*)$/;

export const CLASSES = ["comments", "data", "declarations", "documents", "maps", "tests"];

/**
 * The classes that the closing account of what was set aside gives a count for.
 * @param {string} text
 */
export function countedClasses(text) {
  const [, account = ""] = /^Set aside\b(.*)/ims.exec(text) ?? [];
  return CLASSES.filter((name) => new RegExp(`^ +${name}\\W+[1-9]`, "m").test(account));
}

/** @param {string} text */
export function parseReview(text) {
  /** @type {Entry[]} */
  const entries = [];
  /** @type {Entry | undefined} */
  let open;
  let group = "";
  let [oldNumber, number] = [0, 0];
  for (const line of text.split("\n")) {
    const [, path, status] = /^=== (.+) \(([^()]*)\)$/s.exec(line) ?? [];
    const [, reason] = /^Folded as ([\w-]+)/.exec(line) ?? [];
    if (path) {
      [open, group] = [entry(path, status), ""];
      entries.push(open);
    } else if (reason) {
      [open, group] = [undefined, reason];
    } else if (group && line.startsWith("  ")) {
      entries.push(...foldedFiles(line.trim(), group));
    } else if (line.startsWith("@@")) {
      [oldNumber, number] = [Number(/-(\d+)/.exec(line)?.[1]), Number(/\+(\d+)/.exec(line)?.[1])];
    } else if (line.startsWith(" ")) {
      [oldNumber, number] = [oldNumber + 1, number + 1];
    } else if (/^[+-]/.test(line)) {
      open?.changes.push(line);
      if (line.startsWith("+")) open?.added.push(number);
      open?.printed.set(line.startsWith("+") ? `+${number++}` : `-${oldNumber++}`, line);
    } else if (line.startsWith("# ")) {
      open?.remarks.push(line);
      const [, sign = "", count] = /^# set aside: comments, ([+-])(\d+) lines?$/.exec(line) ?? [];
      const [, copied, what, side = "", first, last, other = ""] = COPY.exec(line) ?? [];
      if (copied && open) {
        const path = other === "this file" ? open.path : other;
        open.copies.push({ sign: what === "added" ? "+" : "-", path, side, first: Number(first), last: Number(last) });
      }
      if (sign === "+" || what === "added") number += Number(count ?? copied);
      if (sign === "-" || what === "removed") oldNumber += Number(count ?? copied);
      const [, hunks] = /hunks? folded: ([\w-]+)/.exec(line) ?? [];
      if (hunks) open?.folds.push({ reason: hunks, see: cited(line), lines: namedLines(line) });
    } else if (/^\w/.test(line)) {
      group = "";
    }
  }
  return entries;
}

/**
 * Reads `path (see other)`, `folder/: a.js, {b.js → c.js} (see other)` or `{old → new}/… (9 files)`.
 * @param {string} line
 * @param {string} reason
 */
function foldedFiles(line, reason) {
  const listing = line.replace(/ \((see [^()]*|\d+ files?)\)/g, "");
  const [, folder, names] = /^(.*?\/): (.*)$/.exec(listing) ?? [];
  const paths = names?.split(", ").map((name) => folder + name) ?? [listing];
  return paths.map((path) => ({ ...entry(path), folds: [{ reason, see: cited(line) }] }));
}

/** @param {string} line */
function namedLines(line) {
  const [, list = ""] = /\blines? (\d.*)/.exec(line) ?? [];
  return list.replace(/\(see .*/, "").match(/\d+/g)?.map(Number) ?? [];
}

/** @param {string} line */
function cited(line) {
  return [...line.matchAll(/\(see ([^()]*)\)/g)].flatMap(([, paths]) => paths?.split(/, | and /) ?? []);
}

/**
 * @param {string} shown `path`, `old → new` or `a/{old → new}/b`.
 * @returns {Entry}
 */
function entry(shown, status = "") {
  const [oldPath = "", path = ""] = ["$1", "$2"].map((side) => {
    const expanded = shown.replace(/\{([^{}]*?) ?→ ?([^{}]*)\}/g, side).replace(/^(.*) → (.*)$/, side);
    return /** @type {string} */ (posix.normalize(`./${expanded}`));
  });
  return { oldPath, path, status, changes: [], added: [], printed: new Map(), copies: [], remarks: [], folds: [] };
}
