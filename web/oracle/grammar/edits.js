// Edits to code, with the files that might be taken to explain them.
/** @import { Context, Fragment, Housed, Part, Text } from "../types.js" */
import { times } from "../random.js";
import { both, joined, on } from "../text.js";
import { BINDINGS } from "./bindings.js";
import { COMMENTS } from "./comments.js";
import { decoy, testDecoy } from "./decoys.js";
import { housed, plain, single, surrounded } from "./housing.js";
import * as javascript from "./javascript.js";
import { MOVES } from "./moves.js";
import { accompanied } from "./noise.js";
import * as python from "./python.js";

/**
 * @param {Context} context
 * @returns {Part}
 */
export function codeEdit(context) {
  const { random, language } = context;
  const { FRAGMENTS } = language === "python" ? python : javascript;
  // Only a setting can be copied into every kind of decoy, so it comes up more often.
  const [kind, make] = random.chance(15) && FRAGMENTS.setting ? ["setting", FRAGMENTS.setting] : random.entry(FRAGMENTS);
  return built(context, kind, make);
}

/**
 * An edit that poses as a change of comments, a move or a renaming.
 * @param {Context} context
 * @returns {Part}
 */
export function disguisedEdit(context) {
  const { random, language } = context;
  const fragments = { ...COMMENTS[language], ...MOVES[language], ...(language === "javascript" ? BINDINGS : {}) };
  return built(context, ...random.entry(fragments));
}

/**
 * @param {Context} context
 * @param {string} kind
 * @param {(n: string) => Fragment} make
 * @returns {Part}
 */
function built(context, kind, make) {
  const { random, language, name } = context;
  const { code, shows, neutral, sloppy, renames } = make(name("v"));
  const house = (/** @type {Text[]} */ statements) => housed(context, surrounded(context, accompanied(context, statements)), sloppy);

  /** @type {Housed[]} */
  const builds = [];
  const others = times(random.pick([0, 1, 1, 2]), () => decoy(context, joined(code.slice(-6), "\n"), neutral));
  const tests = random.chance(20) ? [testDecoy(context, code)] : [];
  if (random.chance(30)) {
    // An edit that another file does explain must not take its neighbour along.
    const shared = both`${language === "python" ? "" : "var "}${name("shared")} = [1, ${["2", "3"]}, 4];`;
    builds.push(house(random.chance(50) ? [shared, ...code] : [...code, shared]));
    others.push(...plain(context, [shared], name("a")).files);
  } else {
    builds.push(...times(random.pick([1, 1, 2, 3]), () => house(code)));
    if (code.length < 10 && random.chance(4)) builds.push(...times(53, () => plain(context, code)));
  }
  const twins = [...builds, ...tests].map(({ path }) => on(path, 1));
  return {
    files: [...builds.flatMap(({ files }) => files), ...others, ...tests],
    mutations: builds.slice(0, 5).map(({ path, probe }) => ({ kind, path, probe, shows, twins, renames })),
  };
}

/**
 * Renames what a classic script declares at its top level, which other scripts see as a global.
 * @param {Context} context
 * @returns {Part}
 */
export function globalRename({ random, name }) {
  const global = both`${[name("a"), name("b")]}`;
  const declaration = random.pick([
    both`function ${global}(){return 1}`,
    both`var ${global}=1;`,
    both`if(1){function ${global}(){}}`,
    both`for(var ${global} of[1]);`,
    both`var[${global}]=[1];`,
  ]);
  const tail = random.pick([
    "",
    'typeof module=="object"&&(module.exports=1);',
    "try{exports.a=require}catch(e){}",
    "(function(exports){exports.a=1})({});",
  ]);
  const { files, path, probe } = single("classic", `dist/${name("page")}.min.js`, both`${declaration}${tail}`);
  return { files, mutations: [{ kind: "global of a classic script", path, probe, shows: [`+${global[1]}`] }] };
}

/**
 * Changes the one comment that Python obeys.
 * @param {Context} context
 * @returns {Part}
 */
export function codingLine({ name, version }) {
  const text = both`# demo ${version}, coding: ${["utf-8", "latin-1"]}\nout = ["é"]\n`;
  const { files, path, probe } = single("python", `demo/${name("text")}.py`, text);
  return { files, mutations: [{ kind: "coding line", path, probe, shows: ["+latin-1"] }] };
}
