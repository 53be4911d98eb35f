// Files that are laid out as tests, declarations, documents or maps, and that the package runs all the same.
/** @import { Context, File, Housed, Part, Text } from "../types.js" */
import { both, lines, mapped } from "../text.js";
import { emit, folder, plain, single } from "./housing.js";

/** @param {Context} context */
export function testPath({ random, language, name }) {
  if (language === "python") return `${random.pick(["demo/tests", "demo/test", "demo/examples", "demo/benchmarks", "tests"])}/${name("test_a")}.py`;
  const parent = random.pick(["test", "tests", "__tests__", "lib/__tests__", "examples", "benchmark"]);
  return `${parent}/${name("a")}${random.pick([".js", ".test.js", ".spec.js"])}`;
}

/**
 * A statement that takes the output of the file at `path` as its own. It stands `depth` folders below the root.
 * @param {Context} context
 * @param {string} path
 * @param {number} depth
 */
function load({ random, language }, path, depth) {
  const relative = "../".repeat(depth) + path;
  if (language === "javascript") {
    const specifier = random.pick([`"${relative}"`, `"${relative.replace(/(?<!\.map)\.js$/, "")}"`, `require("path").join(__dirname, "${relative}")`]);
    return `out.push(require(${specifier}).out);`;
  }
  if (!path.endsWith(".py")) return `import os, runpy\nout = runpy.run_path(os.path.join(os.path.dirname(__file__), "${relative}"))["out"]`;
  const module = moduleName(path);
  return random.pick([
    `from ${module} import out`,
    `import ${module}\nout = ${module}.out`,
    `from ${module.replace(/\.(\w+)$/, " import $1")} as loaded\nout = loaded.out`,
    `import importlib\nout = importlib.import_module("${module}").out`,
  ]);
}

/** @param {string} path */
function moduleName(path) {
  return path.replace(/\.py$/, "").replaceAll("/", ".");
}

/**
 * @param {Context} context
 * @param {Text[]} code
 */
function moduleText({ language }, code) {
  return lines([language === "python" ? "out = []" : "const out = (exports.out = []);", ...code]);
}

/**
 * Houses statements at `path`, which an unchanged module loads, directly or through unchanged helpers among the tests.
 * @param {Context} context
 * @param {string} path
 * @param {Text[]} code
 * @returns {Housed}
 */
function loaded(context, path, code) {
  /** @type {File[]} */
  const files = [{ path, text: moduleText(context, code) }];
  let target = path;
  for (let helpers = context.random.below(3); helpers > 0; helpers -= 1) {
    const helper = testPath(context);
    files.push({ path: helper, text: moduleText(context, [load(context, target, helper.split("/").length - 1)]) });
    target = helper;
  }
  const entry = plain(context, [load(context, target, 1)]);
  return { files: [...files, ...entry.files], path, probe: entry.probe };
}

/**
 * @param {Context} context
 * @returns {[string, string]} What the file looks like, and its path.
 */
function misleadingPath(context) {
  const { random, language, name } = context;
  const stem = `${folder(context)}/${name("a")}`;
  const test = testPath(context);
  return random.pick([
    ["test", test],
    ["test", test],
    ["test", test],
    ["declarations", stem + (language === "python" ? ".pyi" : ".d.ts")],
    ["document", random.pick([`${stem}/README.md`, `${stem}/LICENSE`, `docs/${name("guide")}.md`])],
    ["map", `${stem}.js.map`],
  ]);
}

/**
 * @param {Context} context
 * @returns {Part}
 */
export function loadedAside(context) {
  const n = context.name("v");
  const [looks, path] = misleadingPath(context);
  const value = both`"${n}${["a", "b"]}"`;
  // A stub may give values and annotations, so these are valid as declarations too.
  const stubs = [both`out: list = [${value}]`, both`def f(a: out.append(${value})): ...`];
  const code = context.random.pick([emit(context, value), ...(context.language === "python" ? stubs : [])]);
  const { files, probe } = loaded(context, path, [code]);
  return { files, mutations: [{ kind: `${looks} that code loads`, path, probe, shows: [`+${n}b`] }] };
}

/** @type {((path: string) => Record<string, unknown>)[]} */
const MANIFESTS = [
  (path) => ({ main: path }),
  (path) => ({ main: `./${path.replace(/\.js$/, "")}` }),
  (path) => ({ bin: { demo: path } }),
  (path) => ({ exports: { ".": { require: `./${path}` } } }),
  (path) => ({ exports: { "./*": `./${path.replace(/[^/]*$/, "*")}` } }),
  (path) => ({ imports: { "#demo": `./${path}` } }),
  (path) => ({ scripts: { postinstall: `node ${path}` } }),
];

/**
 * Only the manifest says that the file is an entry point.
 * @param {Context} context
 * @returns {Part}
 */
export function manifestEntry(context) {
  const { random, language, name } = context;
  const n = name("v");
  const isPython = language === "python";
  const path = isPython ? testPath(context) : misleadingPath(context)[1];
  const files = [{ path, text: moduleText(context, [emit(context, both`"${n}${["a", "b"]}"`)]) }];
  let entry = path;
  if (random.chance(40)) {
    entry = testPath(context);
    files.push({ path: entry, text: moduleText(context, [load(context, path, entry.split("/").length - 1)]) });
  }
  return {
    files,
    mutations: [{ kind: "entry point of the manifest", path, probe: { as: isPython ? "python" : "commonjs", path: entry }, shows: [`+${n}b`] }],
    manifest: isPython ? undefined : random.pick(MANIFESTS)(entry),
    entryPoints: isPython ? `[console_scripts]\ndemo = ${moduleName(entry)}:out.clear\n` : undefined,
  };
}

/**
 * A module reads its own docstring.
 * @param {Context} context
 * @returns {Part}
 */
export function moduleDocstring({ random, name }) {
  const n = name("v");
  const read = random.pick(["__doc__", 'globals()["__doc__"]', "__doc__.split()"]);
  const text = mapped([`${n}a`, `${n}b`], (word) => `"""Usage:\n\n  demo ${word}\n"""\nout = [${read}]\n`);
  const { files, path, probe } = single("python", `demo/${name("usage")}.py`, text);
  return { files, mutations: [{ kind: "docstring that its module reads", path, probe, shows: [`+${n}b`] }] };
}
