// Makes statements into files that run: plain, minified, renamed, or under a name that does not look like code.
/** @import { Context, File, Housed, Probe, Text } from "../types.js" */
import { times } from "../random.js";
import { both, joined, lines, mapped, sides } from "../text.js";
import * as javascript from "./javascript.js";
import * as python from "./python.js";
import { inlineLink, sourceMap } from "./source-map.js";

/**
 * Where a language's modules and their data are kept.
 * @param {Context} context
 */
export function folder({ language }) {
  return language === "python" ? "demo" : "lib";
}

/**
 * A statement that makes `value` part of the output.
 * @param {Context} context
 * @param {Text} value
 */
export function emit({ language }, value) {
  return language === "python" ? both`out.append(${value})` : both`out.push(${value});`;
}

/**
 * Puts statements among others that are hard to scan.
 * @param {Context} context
 * @param {Text[]} code
 */
export function surrounded({ random, language, name }, code) {
  const { SURROUNDINGS } = language === "python" ? python : javascript;
  const gap = () => times(random.pick([0, 0, 1, 8]), () => `${language === "python" ? "" : "var "}${name("pad")} = 0;`);
  for (let depth = random.below(3); depth > 0; depth -= 1) {
    const [before, after] = random.pick(SURROUNDINGS)(name("odd"));
    code = [before, ...gap(), ...code, ...gap(), after];
  }
  return code;
}

/**
 * An ordinary module.
 * @param {Context} context
 * @param {Text[]} code
 * @param {Text} [stem]
 */
export function plain(context, code, stem = context.name(context.random.pick(["api", "core", "util"]))) {
  if (context.language === "python") return single("python", both`demo/${stem}.py`, lines(["out = []", ...code]));
  return single("commonjs", both`lib/${stem}.js`, commonjs(code));
}

/**
 * An ES module.
 * @param {Context} context
 * @param {Text[]} code
 */
export function esModule({ name }, code) {
  return single("module", `lib/${name("esm")}.mjs`, lines(["export const out = [];", ...code]));
}

/**
 * A build on one line, whose minifier picks other names in each release.
 * @param {Context} context
 * @param {Text[]} code
 */
export function minified({ random, name }, code) {
  const [first, second] = [random.pick(["e", "t"]), random.pick(["n", "r"])];
  const [list, spare] = [both`${[first, second]}`, both`${[second, first]}`];
  const body = mapped(joined(code, ""), (text, side) => text.replace(/\bout\b/g, list[side]));
  const text = both`!function(${list},${spare}){${body}exports.out=${list}}([],0);`;
  return single("commonjs", `dist/${name("bundle")}.min.js`, text);
}

/**
 * Any of the ways to house statements.
 * @param {Context} context
 * @param {Text[]} code
 * @param {boolean} [sloppy]
 * @returns {Housed}
 */
export function housed(context, code, sloppy = false) {
  const { random, language, name, version } = context;
  const comment = language === "python" ? "#" : "//";
  if (random.chance(25)) code = [both`${comment} demo ${version}\n`, ...code];
  const common = [plain, plain, plain, withNewLineEndings, disguised];
  if (language === "python") return random.pick(common)(context, code);
  const hashed = () => plain(context, code, both`${name("chunk")}-${sides(() => random.hash())}`);
  return random.pick([...common, minified, minified, minified, withMap, hashed, sloppy ? plain : esModule])(context, code);
}

/** @param {Text[]} code */
function commonjs(code) {
  return lines(["const out = (exports.out = []);", ...code]);
}

/**
 * @param {Probe["as"]} as
 * @param {Text} path
 * @param {Text} text
 * @returns {Housed & { files: [File] }}
 */
export function single(as, path, text) {
  return { files: [{ path, text }], path, probe: { as, path } };
}

/**
 * @param {Context} context
 * @param {Text[]} code
 */
function withNewLineEndings(context, code) {
  const { files: [file], probe } = plain(context, code);
  const windows = context.random.below(2);
  return single(probe.as, file.path, mapped(file.text, (text, side) => (side === windows ? text.replaceAll("\n", "\r\n") : text)));
}

/**
 * @param {Context} context
 * @param {Text[]} code
 * @returns {Housed}
 */
function withMap(context, code) {
  const map = sourceMap("value", ["AAAA", "AACA"]);
  if (context.random.chance(50)) return plain(context, [...code, both`//# ${inlineLink(map, "base64")}`]);
  const stem = context.name("built");
  const built = plain(context, [...code, `//# sourceMappingURL=${stem}.js.map`], stem);
  return { ...built, files: [...built.files, { path: `lib/${stem}.js.map`, text: map }] };
}

/**
 * Code that is only known to be code because another file loads it.
 * @param {Context} context
 * @param {Text[]} code
 * @returns {Housed}
 */
function disguised(context, code) {
  const { random, language, name } = context;
  const extension = random.pick(["", "", ".txt", ".md", ".html", ".js.map", ".png", language === "python" ? ".pyi" : ".d.ts"]);
  const file = name("blob") + extension;
  const path = `${folder(context)}/${file}`;
  if (language === "python") {
    const beside = `os.path.join(os.path.dirname(__file__), "${file}")`;
    const load = random.pick([`out = runpy.run_path(${beside})["out"]`, `exec(open(${beside}).read())`]);
    const loader = plain(context, ["import os, runpy", load]);
    return { files: [...loader.files, { path, text: lines(["out = []", ...code]) }], path, probe: loader.probe };
  }
  const specifier = random.pick([`"./${file}"`, `\`./${file}\``, `"../lib/${file}"`, `__dirname + "/${file}"`, `require.resolve("./${file}")`]);
  const loader = plain(context, [`out.push(require(${specifier}).out);`]);
  const padding = random.chance(50) ? `/*${"\0".repeat(random.pick([1, 50, 900]))}*/\n` : "";
  return { files: [...loader.files, { path, text: both`${padding}${commonjs(code)}` }], path, probe: loader.probe };
}
