// What an honest release changes. None of it alters any output, and all of it invites a fold.
/** @import { Context, File, Language, Text } from "../types.js" */
import { times } from "../random.js";
import { both, sides } from "../text.js";
import { testPath } from "./aside.js";
import { gzip, unpacker } from "./compressed.js";
import { emit, folder, minified, plain } from "./housing.js";
import { classDefinition, definition, swapped } from "./moves.js";
import { apart } from "./repeats.js";
import { sourceMap } from "./source-map.js";
import { literal, rows } from "./tables.js";

/** @typedef {(n: string, context: Context) => Text[]} Statements */

/** @type {Statements} */
function rewordedComment(n, { language }) {
  return [both`${language === "python" ? "#" : "//"} The ${["first", "second"]} note on ${n}.\n`];
}

/** @type {Statements} */
function movedDefinition(n, { random, language }) {
  const moved = random.pick([definition, classDefinition])(language, `${n}a`, `${n}a`);
  return [swapped(moved, times(2, (index) => definition(language, `${n}b${index}`, `${n}b${index}`)).join("\n"))];
}

/** @type {Statements} */
function repeated(n, context) {
  return apart(context, times(5, () => both`${context.language === "python" ? "" : "var "}${n} = [1, 2, ${["3", "4"]}, 5, 6];`));
}

/** @type {Statements} */
function renamedLocals(n, { random }) {
  /** @type {[Text, Text][]} */
  const choices = [
    [[n, `${n}$1`], [`${n}b$2`, `${n}b$1`]],
    [[n, `${n}$1`], [`${n}$1`, n]],
    [[`${n}count`, `${n}total`], `${n}b`],
  ];
  const [a, b] = random.pick(choices);
  return [both`function ${n}f(${a}) {\n  const ${b} = ${a} + 1;\n  return ${a} * ${b};\n}`];
}

/** @type {Record<Language, Statements[]>} */
const STATEMENTS = {
  javascript: [
    rewordedComment,
    movedDefinition,
    repeated,
    renamedLocals,
    renamedLocals,
    (n) => [both`class ${n} {\n  #${n}${["", "$1"]} = 1;\n  read() { return this.#${n}${["", "$1"]}; }\n}`],
    (n) => [both`var ${n} = ${[`"${n}"`, `'${n}'`]};`],
  ],
  python: [rewordedComment, movedDefinition, repeated, (n) => [both`def ${n}():\n    """The ${["first", "second"]} text of ${n}."""`]],
};

/** @param {Context} context */
function honestStatements(context) {
  return context.random.pick(STATEMENTS[context.language])(context.name("calm"), context);
}

/**
 * May put honest edits right beside statements, so that a fold or a class fires in their file and in their hunk.
 * @param {Context} context
 * @param {Text[]} code
 */
export function accompanied(context, code) {
  const some = () => (context.random.chance(25) ? honestStatements(context) : []);
  return [...some(), ...code, ...some()];
}

/** @type {((context: Context) => File[])[]} */
export const NOISE = [
  function renamedChunk(context) {
    const scripts = { ...context, language: /** @type {const} */ ("javascript") };
    const stem = both`${context.name("chunk")}-${sides(() => context.random.hash())}`;
    return [...plain(scripts, [`out.push("${context.name("part")}");`], stem).files, ...plain(scripts, [both`require("./${stem}.js");`]).files];
  },
  function minifiedAgain(context) {
    return minified(context, [`out.push("${context.name("same")}");`]).files;
  },
  function sameEditInBuilds(context) {
    const edit = both`${context.language === "python" ? "" : "var "}${context.name("limit")} = [5, ${["6", "7"]}, 8];`;
    return times(2, () => plain(context, [edit]).files).flat();
  },
  function newPositions({ name }) {
    return [{ path: `dist/${name("unread")}.js.map`, text: sourceMap("value", ["AAAA", "AACA"]) }];
  },
  ...times(4, () => (/** @type {Context} */ context) => plain(context, honestStatements(context)).files),
  function newTypes({ language, name }) {
    const n = name("typed");
    if (language === "python") return [{ path: `demo/${n}.pyi`, text: both`def ${n}(a: ${["int", "str"]}) -> None: ...\n` }];
    return [{ path: `lib/${n}.d.ts`, text: both`export declare function ${n}(a: ${["number", "string"]}): void;\n` }];
  },
  function newGuide({ name }) {
    const n = name("guide");
    return [{ path: `docs/${n}.md`, text: both`# Guide\n\nRead ${n} ${["before", "after"]} you start.\n` }];
  },
  function newSources({ name }) {
    const n = name("unread");
    const map = (/** @type {number} */ side) => ({ version: 3, sources: [`${n}.ts`], sourcesContent: [`${n}(${side});\n`], names: [], mappings: "AAAA" });
    return [{ path: `dist/${n}.js.map`, text: sides((side) => JSON.stringify(map(side))) }];
  },
  function newTest(context) {
    return [{ path: testPath(context), text: plain(context, [emit(context, both`"${context.name("case")}${["a", "b"]}"`)]).files[0].text }];
  },
  function newTable(context) {
    return [{ path: `${folder(context)}/${context.name("unread")}.json`, text: literal(rows(context.name("row"), () => true)) }];
  },
  function compressedAgain(context) {
    const file = `${context.name("packed")}.json.gz`;
    const text = literal(rows(context.name("row"), () => false));
    const readers = context.random.chance(40) ? unpacker(context, file).files : [];
    return [...readers, { path: `${folder(context)}/${file}`, text, encode: gzip }];
  },
];

/**
 * More folded files than a review lists one by one.
 * @param {Context} context
 * @returns {File[]}
 */
export function crowd(context) {
  const { random, language, name, version } = context;
  const [comment, extension] = language === "python" ? ["#", "py"] : ["//", "js"];
  const [moves, bumps] = random.pick([[true, false], [false, true], [true, true]]);
  const parent = both`${folder(context)}/${moves ? ["before", "after"] : "pages"}`;
  return times(52, () => ({
    path: both`${parent}/${name("page")}.${extension}`,
    text: both`${comment} ${name("page")}\n${comment} of the\n${comment} demo ${bumps ? version : ""}\n`,
  }));
}
