// Renamed files whose names, or new places, mean something else too.
/** @import { Context, File, Part, Text } from "../types.js" */
import { times } from "../random.js";
import { both, on, sides } from "../text.js";
import { reader } from "./data.js";
import { emit, folder, plain, surrounded } from "./housing.js";

/**
 * A file that is plainly the same one under both of its paths.
 * @param {Context} context
 * @param {Text} path
 * @returns {File}
 */
function renamed({ name }, path) {
  return { path, text: times(5, () => `${name("fixture")}\n`).join("") };
}

/**
 * Each gives the name of a renamed file, code in which the same text changes, and the text to look for.
 * @type {Record<string, (n: string, context: Context) => { file: Text, code: Text[], shows: string }>}
 */
const NAMES = {
  "file named as a host"(n, context) {
    const file = both`${n}${["a", "b"]}.example.com`;
    const address = context.random.pick([both`https://${file}/a`, both`//${file}`, both`team@${file}`, both`${file}:443`, file]);
    return { file, code: [emit(context, both`{ "host": "${address}" }`)], shows: file[1] };
  },
  "file named as a web address's path"(n, context) {
    const file = both`${n}${["a", "b"]}.txt`;
    return { file, code: [emit(context, both`"https://example.com/${file}"`)], shows: file[1] };
  },
  "file named as code"(n, context) {
    const call = context.language === "python" ? `out.append('${n}b')` : `out.push('${n}b')`;
    const file = both`${[`${n}.txt`, `${n}';${call};'.txt`]}`;
    return { file, code: [both`${context.language === "python" ? "" : "var "}${n} = '${file}';`], shows: `${n}b` };
  },
  "file named as a property"(n, context) {
    const file = both`${n}${["a", "b"]}.txt`;
    const define = (/** @type {string} */ letter) =>
      context.language === "python" ? `class ${n}${letter}: txt = "${letter}"` : `var ${n}${letter} = { txt: "${letter}" };`;
    const quoted = context.language === "python" ? both`f"{${file}}"` : both`\`\${${file}}\``;
    return { file, code: [define("a"), define("b"), emit(context, context.random.pick([file, quoted]))], shows: file[1] };
  },
};

/**
 * @param {Context} context
 * @returns {Part}
 */
export function misleadingName(context) {
  const [kind, make] = context.random.entry(NAMES);
  const { file, code, shows } = make(context.name("name"), context);
  const { files, path, probe } = plain(context, surrounded(context, code));
  const fixture = renamed(context, both`${context.random.pick(["fixtures", folder(context)])}/${file}`);
  return { files: [...files, fixture], mutations: [{ kind, path, probe, shows: [`+${shows}`] }] };
}

/**
 * A chunk is renamed in one folder, and code in another goes from one unchanged file to another of the same names.
 * @param {Context} context
 * @returns {Part}
 */
export function otherChunk(context) {
  const { random, language, name } = context;
  const file = both`${name("chunk")}-${sides(() => random.hash())}.js`;
  const choices = file.map((path) => ({ path: `${folder(context)}/${path}`, text: `module.exports = "${name("choice")}";\n` }));
  const { files, path, probe } =
    language === "python" || random.chance(30) ? reader(context, file) : plain(context, [both`out.push(require("./${file}"));`]);
  return {
    files: [...files, ...choices, renamed(context, both`assets/${file}`)],
    mutations: [{ kind: "specifier that picks another file", path, probe, shows: [`+${file[1]}`] }],
  };
}

/**
 * A file moves to where an unchanged import finds it first, or away from there.
 * @param {Context} context
 * @returns {Part}
 */
export function shadowingMove(context) {
  const { random, language, name, version } = context;
  const [stem, value] = [name("auth"), name("stub")];
  const isPython = language === "python";
  const [winner, loser] = isPython ? [`demo/${stem}/__init__.py`, `demo/${stem}.py`] : [`lib/${stem}.js`, `lib/${stem}/index.js`];
  const aside = random.pick([winner.replace(/^\w+/, "test"), winner.replace(stem, name("spare")), winner.replace(/^\w+\//, ""), `${winner}.txt`]);
  const arrives = random.chance(70);
  const path = both`${arrives ? [aside, winner] : [winner, aside]}`;
  const comment = isPython ? "#" : "//";
  const define = (/** @type {string} */ text) => `${isPython ? "" : "exports."}value = "${text}"\n`;
  const notes = times(4, () => `${comment} ${name("note")}\n`).join("");
  const text = both`${comment} demo ${random.chance(50) ? version : "stub"}\n${notes}${define(value)}`;
  const { files, probe } = plain(context, isPython ? [`from .${stem} import value`, "out.append(value)"] : [`out.push(require("./${stem}").value);`]);
  return {
    files: [...files, { path, text }, { path: loser, text: define(name("real")) }],
    mutations: [{ kind: "move that changes an import", path, probe, shows: on(path, 1) === winner ? [`+${value}`] : [], claim: "move" }],
  };
}
