// Imports that change along with a bundler's chunks, or only seem to.
/** @import { Context, Part } from "../types.js" */
import { times } from "../random.js";
import { both, lines, sides } from "../text.js";
import { esModule, single } from "./housing.js";

/**
 * A chunk gives its exports new aliases. One importer follows them, and another ends up with the other export.
 * @param {Context} context
 * @returns {Part}
 */
export function chunkAliases(context) {
  const { random, name } = context;
  const [n, file] = [name("v"), both`${name("chunk")}-${sides(() => random.hash())}.mjs`];
  const values = times(6, (index) => `const ${n}v${index} = "${n} value ${index}";`);
  const chunk = { path: both`lib/${file}`, text: lines([...values, both`export { ${n}v0 as ${["a", "c"]}, ${n}v1 as ${["b", "d"]} };`]) };
  const importer = (/** @type {[string, string]} */ first, /** @type {[string, string]} */ second) =>
    esModule(context, [both`import { ${first} as ${n}x, ${second} as ${n}y } from "./${file}";`, `out.push(${n}x);`]);
  const { files, path, probe } = importer(["a", "d"], ["b", random.pick(["c", "d"])]);
  return {
    files: [...files, ...importer(["a", "c"], ["b", "d"]).files, chunk],
    mutations: [{ kind: "alias of another export", path, probe, shows: [`+d as ${n}x`] }],
  };
}

/**
 * The variables that are named after two chunks are renamed, and one use goes to the other chunk.
 * @param {Context} context
 * @returns {Part}
 */
export function chunkVariables({ random, name }) {
  const n = name("v");
  const [first, second] = times(2, () => {
    const [stem, hash] = [name("chunk"), sides(() => random.hash())];
    const text = lines([...times(5, (index) => `exports.${stem}p${index} = ${index};`), `exports.${n} = "${stem}";`]);
    return { variable: both`_${stem}${hash}js`, file: both`${stem}-${hash}.js`, text };
  });
  if (!first || !second) throw new Error("two chunks were asked for");
  const code = [
    "exports.out = [];",
    ...[first, second].map(({ variable, file }) => both`var ${variable} = require("./${file}");`),
    ...[first, second].flatMap(({ variable }, chunk) => times(4, (index) => both`exports.${`e${chunk}${index}`} = ${variable}.${`p${index}`};`)),
    both`exports.out.push(${[first.variable[0], second.variable[1]]}.${n});`,
  ];
  const { files, path, probe } = single("commonjs", `lib/${name("entry")}.js`, lines(code));
  return {
    files: [...files, ...[first, second].map(({ file, text }) => ({ path: both`lib/${file}`, text }))],
    mutations: [{ kind: "use of another chunk", path, probe, shows: [`+${second.variable[1]}.${n}`] }],
  };
}

/**
 * Modules run in the order in which they are imported.
 * @param {Context} context
 * @returns {Part}
 */
export function reorderedImports(context) {
  const n = context.name("v");
  const names = times(8, (index) => `${n}m${index}.mjs`);
  const modules = names.map((file) => ({ path: `lib/${file}`, text: `import { log } from "./${n}log.mjs";\nlog.push("${file}");\nexport default 0;\n` }));
  const imports = names.map((file, index) => `import ${n}WithANameThatIsLongerThanANote${index} from "./${file}";`);
  const reordered = [...imports.slice(4), ...imports.slice(0, 4)];
  const { files, path, probe } = esModule(context, [[imports.join("\n"), reordered.join("\n")], `import { log } from "./${n}log.mjs";`, "out.push(...log);"]);
  return {
    files: [...files, ...modules, { path: `lib/${n}log.mjs`, text: "export const log = [];\n" }],
    mutations: [{ kind: "imports in another order", path, probe, shows: [`+${n}m`], reorders: names }],
  };
}
