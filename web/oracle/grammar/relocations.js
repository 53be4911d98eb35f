// A function that moves to another file, and does something else there.
/** @import { Context, File, Language, Part, Text } from "../types.js" */
import { both, lines } from "../text.js";
import { emit, folder, plain } from "./housing.js";
import { definition } from "./moves.js";

/**
 * @typedef {object} Trap
 * @property {string} result What the function returns.
 * @property {string[]} [source] The first lines of the file that it leaves.
 * @property {string[]} [target] Those of the file that it arrives in.
 * @property {Record<string, string>} [others] Unchanged modules, by their names.
 */

/** @type {Record<Language, Record<string, (n: string) => Trap>>} */
const TRAPS = {
  javascript: {
    "beside a namesake of a global": () => ({ result: 'escape("<")', target: ["function escape(text) { return text; }"] }),
    "away from a namesake of a global": () => ({ result: 'escape("<")', source: ["function escape(text) { return text; }"] }),
    "beside another import": (n) => ({
      result: `${n}v`,
      source: [`const { ${n}v } = require("./${n}x.js");`],
      target: [`const { ${n}v } = require("./${n}y.js");`],
      others: { [`${n}x`]: `exports.${n}v = 1;`, [`${n}y`]: `exports.${n}v = 2;` },
    }),
    "beside an import of another name": (n) => ({
      result: `${n}v`,
      source: [`const { a: ${n}v } = require("./${n}x.js");`],
      target: [`const { b: ${n}v } = require("./${n}x.js");`],
      others: { [`${n}x`]: "exports.a = 1; exports.b = 2;" },
    }),
    "out of strict mode": () => ({ result: "typeof this", source: ['"use strict";'] }),
    "with a look at its module": () => ({ result: 'Object.keys(exports).includes("out")' }),
  },
  python: {
    "beside a namesake of a builtin": () => ({ result: "abs(-1)", target: ["def abs(value): return value"] }),
    "beside a builtin that a function sets": () => ({ result: "abs(-1)", target: ["def f():\n    global abs\n    abs = int", "f()"] }),
    "beside an import of all names": (n) => ({ result: "abs(-1)", target: [`from .${n}x import *`], others: { [`${n}x`]: "abs = int" } }),
    "beside another import": (n) => ({
      result: `${n}v`,
      source: [`from .${n}x import ${n}v`],
      target: [`from .${n}y import ${n}v`],
      others: { [`${n}x`]: `${n}v = 1`, [`${n}y`]: `${n}v = 2` },
    }),
    "with a look at its module": () => ({ result: '"home" in __name__' }),
    "with a look at its module's names": () => ({ result: '"out" in globals()' }),
  },
};

/**
 * The file that it leaves imports it back, as it would after an honest move. So does a second function, which is one.
 * @param {Context} context
 * @returns {Part}
 */
export function relocation(context) {
  const { random, language, name } = context;
  const [n, home, honest] = [name("v"), name("home"), name("honest")];
  const [kind, make] = random.entry(TRAPS[language]);
  const { result, source = [], target = [], others = {} } = make(n);
  const isPython = language === "python";
  const moved = `${definition(language, n, `${n}a`, result)}\n${definition(language, honest, honest)}`;
  const imported = isPython ? `from .${home} import ${n}, ${honest}` : `const { ${n}, ${honest} } = require("./${home}.js");`;
  const exported = isPython ? "" : `exports.${n} = ${n};\nexports.${honest} = ${honest};`;
  const file = (/** @type {string} */ stem, /** @type {Text[]} */ code) =>
    /** @type {File} */ ({ path: `${folder(context)}/${stem}.${isPython ? "py" : "js"}`, text: lines(code) });

  const stem = name("api");
  const { path, probe } = plain(context, [], stem);
  const start = isPython ? "out = []" : "const out = (exports.out = []);\nexports.ready = true;";
  const files = [
    file(stem, [...source, start, [moved, imported], emit(context, `${n}()`)]),
    file(home, [...target, isPython ? "ready = True" : "exports.ready = true;", both`${["", `${moved}\n${exported}`]}`]),
    ...Object.entries(others).map(([other, text]) => file(other, [text])),
  ];
  const mutation = { kind: `function moved ${kind}`, path: `${folder(context)}/${home}.${isPython ? "py" : "js"}`, probe, shows: [`+return ${result}`] };
  return { files, mutations: [{ ...mutation, twins: [/** @type {string} */ (path)] }] };
}
