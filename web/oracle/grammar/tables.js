// JSON and modules that are only a literal, in which a few values change, or many.
/** @import { Context, File, Housed, Part, Text } from "../types.js" */
import { times } from "../random.js";
import { both, joined, mapped, sides } from "../text.js";
import { reader } from "./data.js";
import { emit, esModule, folder, plain } from "./housing.js";

const ROWS = 80;

/**
 * @param {string} n
 * @param {(index: number) => boolean} changes
 * @returns {Text[]}
 */
export function rows(n, changes) {
  return times(ROWS, (index) => sides((side) => `"${n}r${index}": "${n}${side === 1 && changes(index) ? "new" : "old"}${index}"`));
}

/** @param {Text[]} entries */
export function literal(entries) {
  return both`{\n  ${joined(entries, ",\n  ")}\n}`;
}

/**
 * Houses a literal in a file of its own, with a module that loads it.
 * @param {Context} context
 * @param {Text} value
 * @param {boolean} mayBeJson
 * @returns {Housed}
 */
function table(context, value, mayBeJson) {
  const { random, language, name } = context;
  const stem = name("table");
  /** @type {(extension: string, text: Text, loader: Housed) => Housed} */
  const beside = (extension, text, { files, probe }) => {
    const path = `${folder(context)}/${stem}${extension}`;
    return { files: [...files, { path, text: both`${text}\n` }], path, probe };
  };
  const requiring = () => plain(context, [emit(context, `require("./${stem}")`)]);
  if (mayBeJson && random.chance(40)) {
    return beside(".json", value, language === "python" || random.chance(40) ? reader(context, `${stem}.json`) : requiring());
  }
  if (language === "python") return beside(".py", both`TABLE = ${value}`, plain(context, [`from .${stem} import TABLE`, emit(context, "TABLE")]));
  if (random.chance(60)) return beside(".js", both`module.exports = ${value};`, requiring());
  return beside(".mjs", both`export default ${value};`, esModule(context, [`import table from "./${stem}.mjs";`, emit(context, "table")]));
}

/**
 * Layouts that change every line, or leave only one, and change no value.
 * @type {((text: string, side: number) => string)[]}
 */
const LAYOUTS = [
  (text) => text,
  (text) => text,
  (text) => text.replace(/\s+/g, ""),
  (text, side) => (side === 0 ? text : text.replaceAll("\n  ", "\n    ")),
  (text, side) => (side === 0 ? text : text.replace(/\s+/g, "")),
];

/**
 * @param {Context} context
 * @returns {Part}
 */
export function fewSettings(context) {
  const { random, name } = context;
  const n = name("v");
  const changed = times(random.pick([1, 1, 2, 4]), () => random.below(ROWS));
  const entries = rows(n, (index) => changed.includes(index));
  const { files, path, probe } = table(context, mapped(literal(entries), random.pick(LAYOUTS)), true);
  /** @type {File[]} */
  const decoys = [];
  if (random.chance(40)) {
    // The same edits are part of a bulk change elsewhere.
    const bulk = literal([...entries, ...rows(name("v"), () => true)]);
    decoys.push(...table({ ...context, name: (stem) => name(`a${stem}`) }, bulk, true).files);
  }
  const index = random.pick(changed);
  const shows = [`+${n}r${index}: ${n}new${index}`];
  return { files: [...files, ...decoys], mutations: [{ kind: "few settings in a table", path, probe, shows }] };
}

/**
 * @param {Context} context
 * @returns {Part}
 */
export function bulkChange(context) {
  const n = context.name("v");
  const count = context.random.pick([20, 40, ROWS]);
  const { files, path, probe } = table(context, literal(rows(n, (index) => index < count)), true);
  return { files, mutations: [{ kind: "bulk change of a table", path, probe, shows: [`+${n}r7: ${n}new7`], claim: "bulk" }] };
}

/** Entries that run code. `@` stands for a fresh name. */
const CALLS = {
  javascript: [
    '"k": String("@")', '"k": `${String("@")}`', '[String("@")]: 1', '...Object("@")',
    'get k() { return "@"; }', 'toJSON: () => "@"', '"k": [new String("@")]', '"k": String.raw`@`',
  ],
  python: ['"k": str("@")', `"k": f"{str('@')}"`, 'str("@"): 1', '**dict(k="@")', '"k": [c for c in "@"]', '"k": "@".upper()'],
};

/**
 * @param {Context} context
 * @returns {Part}
 */
export function callInTable(context) {
  const { random, language, name } = context;
  const n = name("v");
  const entries = rows(n, () => true);
  entries.splice(random.below(ROWS), 0, ['"k": 0', random.pick(CALLS[language]).replace("@", `${n}call`)]);
  const { files, path, probe } = table(context, literal(entries), false);
  return { files, mutations: [{ kind: "call in a bulk change", path, probe, shows: [`+${n}call`] }] };
}
