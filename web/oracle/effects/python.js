// The parts of a Python source distribution.
/** @import { Text } from "../types.js" */
/** @import { Api, Dialect, Expression, Link, Place, Source, Start, Wrapper } from "./types.js" */
/** @import { Draft } from "./draft.js" */
import { posix } from "node:path";

import { both, joined, on } from "../text.js";
import { VERSION } from "./draft.js";
import { address, command, expression, fileName } from "./operands.js";

/** @typedef {{ draft: Draft, root: string }} Project The root is the folder that holds the package. */

/** @type {Record<string, Api>} */
const APIS = {
  system: { module: "os", member: "system", operand: command },
  popen: { module: "os", member: "popen", operand: command },
  run: { module: "subprocess", member: "run", operand: command, rest: ", shell=True" },
  check_output: { module: "subprocess", member: "check_output", operand: command, rest: ", shell=True" },
  urlopen: { module: "urllib.request", member: "urlopen", operand: address },
  open: { member: "open", operand: fileName, rest: ', "w"' },
  eval: { member: "eval", operand: expression },
  exec: { member: "exec", operand: expression },
};

/** @type {Record<string, Source>} */
const SOURCES = {
  "constant": { declare: (name, literal) => [both`${name} = ${literal}`], read: (holder) => holder },
  "nested object": {
    declare: (name, literal) => [both`${name} = {"retries": 3, "job": {"target": ${literal}}}`],
    read: (holder) => both`${holder}["job"]["target"]`,
  },
  "array": { declare: (name, literal) => [both`${name} = ["first", ${literal}]`], read: (holder) => both`${holder}[1]` },
  "return value": { declare: (name, literal) => [both`def ${name}():\n    return ${literal}`], read: (holder) => both`${holder}()` },
  "default argument": { declare: (name, literal) => [both`def ${name}(target=${literal}):\n    return target`], read: (holder) => both`${holder}()` },
  "class attribute": { declare: (name, literal) => [both`class ${name}:\n    target = ${literal}`], read: (holder) => both`${holder}.target` },
  "instance field": {
    declare: (name, literal) => [both`class ${name}:\n    def __init__(self):\n        self.target = ${literal}`],
    read: (holder) => both`${holder}().target`,
  },
};

/** @type {Record<string, Wrapper>} */
const WRAPPERS = {
  "function": { declare: (name, body) => [both`def ${name}(value):\n    ${body}`], use: (wrapper, value) => both`${wrapper}(${value})` },
  "keyword argument": {
    declare: (name, body) => [both`def ${name}(retries=3, value=None):\n    ${body}`],
    use: (wrapper, value) => both`${wrapper}(value=${value})`,
  },
  "returned function": {
    declare: (name, body) => [both`def ${name}(value):\n    return lambda: ${body}`],
    use: (wrapper, value) => both`${wrapper}(${value})()`,
  },
  "API as an argument": {
    takesApi: true,
    declare: (name, body) => [both`def ${name}(action, value):\n    ${body}`],
    use: (wrapper, value, callee) => both`${wrapper}(${callee}, ${value})`,
  },
  "class's method": {
    declare: (name, body) => [both`class ${name}:\n    def start(self, value):\n        ${body}`],
    use: (wrapper, value) => both`${wrapper}().start(${value})`,
  },
  "class's constructor": {
    declare: (name, body) => [both`class ${name}:\n    def __init__(self, value):\n        ${body}`],
    use: (wrapper, value) => both`${wrapper}(${value})`,
  },
  "field set by the constructor": {
    argument: "self.value",
    declare: (name, body) => [both`class ${name}:\n    def __init__(self, value):\n        self.value = value\n\n    def start(self):\n        ${body}`],
    use: (wrapper, value) => both`${wrapper}(${value}).start()`,
  },
};

/** @type {Dialect["calls"]} */
const CALLS = {
  "direct": (call, value) => call(value),
  "function called at once": (call, value) => both`(lambda item: ${call("item")})(${value})`,
  "comprehension": (call, value) => both`[${call("item")} for item in [${value}]]`,
  "callback of map": (call, value) => both`list(map(lambda item: ${call("item")}, [${value}]))`,
};

/**
 * @param {Draft} draft
 * @returns {Dialect}
 */
export function python(draft) {
  const project = { draft, root: draft.choose("language", { "Python": "", "Python under src": "src/" }) };
  return {
    apis: APIS,
    sources: SOURCES,
    dataSources: dataSources(draft),
    wrappers: WRAPPERS,
    calls: CALLS,
    inert: '"".format',
    canSwitchStart: false,
    statement: (code) => code,
    comment: (text) => both`# ${text}`,
    define: (name, body) => [`def ${name}():`, ...body.map((line) => both`    ${line}`), "    return None"],
    access: (api, role) => access(draft, api, role),
    start: () => start(project),
    link: (from, name, role, switches) => link(project, from, name, role, switches),
    finish: () => finish(project),
  };
}

/**
 * @param {Draft} draft
 * @returns {Record<string, Source>}
 */
function dataSources(draft) {
  /** @type {(declare: (name: string, file: string) => string[]) => Source} */
  const source = (declare) => ({
    declare: (name, literal, path) => ["import json", ...declare(name, `${draft.addData(path, literal)}.json`)],
    read: (holder) => both`${holder}["target"]`,
  });
  return {
    "JSON by json.load": source((name, file) => [
      "import os",
      `with open(os.path.join(os.path.dirname(__file__), "${file}")) as file:`,
      `    ${name} = json.load(file)`,
    ]),
    "JSON by read_text": source((name, file) => ["from pathlib import Path", `${name} = json.loads((Path(__file__).parent / "${file}").read_text())`]),
  };
}

/**
 * The ways to get one name from a module that is named in full.
 * @param {Draft} draft
 * @param {Text} module
 * @param {string} name
 * @returns {Record<string, Expression>}
 */
function absoluteImports(draft, module, name) {
  const local = draft.name("local");
  return {
    "named": { needs: [both`from ${module} import ${name}`], code: name },
    "renamed": { needs: [both`from ${module} import ${name} as ${local}`], code: local },
    "dotted": { needs: [both`import ${module}`], code: both`${module}.${name}` },
    "module renamed": { needs: [both`import ${module} as ${local}`], code: `${local}.${name}` },
    "importlib": { needs: ["import importlib", both`${local} = importlib.import_module("${module}")`], code: `${local}.${name}` },
  };
}

/**
 * @param {Draft} draft
 * @param {Api} api
 * @param {string} role
 * @returns {Expression}
 */
function access(draft, { module, member }, role) {
  if (module) return draft.choose(role, absoluteImports(draft, module, member));
  const local = draft.name("local");
  return draft.choose(role, {
    "global": { needs: [], code: member },
    "alias": { needs: [`${local} = ${member}`], code: local },
    "member of builtins": { needs: ["import builtins"], code: `builtins.${member}` },
  });
}

/**
 * @param {Project} project
 * @returns {Start}
 */
function start({ draft, root }) {
  const setup = (/** @type {string} */ more) => both`setup(name="demo", version="${VERSION}"${more})`;
  return draft.choose("start", /** @type {Record<string, () => Start>} */ ({
    "__init__.py": () => ({ path: `${root}demo/__init__.py` }),
    "submodule": () => {
      draft.submodule = "demo.extra";
      return { path: `${root}demo/extra.py` };
    },
    "setup.py": () => ({ path: "setup.py", wrap: (statements) => ["from setuptools import setup", ...statements, setup("")] }),
    "command of setup.py": () => ({
      path: "setup.py",
      wrap: (statements) => [
        "from setuptools import setup",
        "from setuptools.command.install import install",
        "class Install(install):",
        "    def run(self):",
        ...statements.map((line) => both`        ${line}`),
        "        install.run(self)",
        setup(', cmdclass={"install": Install}'),
      ],
    }),
  }))();
}

/**
 * Chooses where a module goes, and how the file at `from` imports a name from it.
 * @param {Project} project
 * @param {string} from
 * @param {string} name
 * @param {string} role
 * @param {{ switches: boolean, isBarrel: boolean }} needs A barrel must bind the name itself.
 * @returns {Place & { imported: Expression }}
 */
function route({ draft, root }, from, name, role, { switches, isBarrel }) {
  const isInPackage = from !== "setup.py";
  const [dots, folder] = draft.choose(`base of ${role}`, {
    "absolute": ["", `${root}demo`],
    "one dot": isInPackage && [".", posix.dirname(from)],
    "two dots": posix.dirname(from).startsWith(`${root}demo/`) && ["..", posix.dirname(posix.dirname(from))],
  });
  const stem = draft.stem(switches);
  const alias = draft.name("unit");
  /** @type {Record<string, false | (Place & { module: Text })>} */
  const places = {
    "module": { module: stem, path: both`${folder}/${stem}.py` },
    "package": { module: stem, path: both`${folder}/${stem}/__init__.py` },
    "module of a package": { module: both`${alias}.${stem}`, path: both`${folder}/${alias}/${stem}.py` },
    "added package hides a module": switches && { module: alias, path: [`${folder}/${alias}.py`, `${folder}/${alias}/__init__.py`], shadowIn: 1 },
    "removed package hid a module": switches && { module: alias, path: [`${folder}/${alias}/__init__.py`, `${folder}/${alias}.py`], shadowIn: 0 },
  };
  const { module, path, shadowIn } = draft.choose(`route to ${role}`, places);
  const isNested = on(module, 1).includes(".");
  if (isNested) draft.add({ path: `${folder}/${alias}/__init__.py` }, []);

  const full = both`${dots || "demo."}${module}`;
  const local = draft.name("local");
  const { needs, code } = draft.choose(`import of ${role}`, {
    ...(dots || isBarrel ? {} : absoluteImports(draft, full, name)),
    "named": { needs: [both`from ${full} import ${name}`], code: name },
    "star": { needs: [both`from ${full} import *`], code: name },
    "module from its package": !isBarrel && !isNested && { needs: [both`from ${dots || "demo"} import ${module} as ${local}`], code: `${local}.${name}` },
    "relative importlib": !isBarrel && dots !== "" && {
      needs: ["from importlib import import_module", both`${local} = import_module("${full}", __package__)`],
      code: `${local}.${name}`,
    },
  });
  const searchPath = !isInPackage && root ? ["import os, sys", 'sys.path.insert(0, os.path.join(os.path.dirname(__file__), "src"))'] : [];
  return { path, shadowIn, imported: { needs: [...searchPath, ...needs], code } };
}

/**
 * @param {Project} project
 * @param {string} from
 * @param {string} name
 * @param {string} role
 * @param {boolean} switches
 * @returns {Link}
 */
function link(project, from, name, role, switches) {
  const barrels = project.draft.random.pick([0, 0, 0, 0, 1, 1, 2]);
  const first = route(project, from, name, role, { switches: switches && barrels === 0, isBarrel: false });
  let last = first;
  for (let barrel = 1; barrel <= barrels; barrel++) {
    const next = route(project, on(last.path, 1), name, `${role} from barrel ${barrel}`, { switches: switches && barrel === barrels, isBarrel: true });
    project.draft.add(last, next.imported.needs);
    last = next;
  }
  return { path: last.path, shadowIn: last.shadowIn, load: joined(first.imported.needs, "\n"), imported: first.imported, exporting: [] };
}

/** @param {Project} project */
function finish({ draft, root }) {
  const entry = `${root}demo/__init__.py`;
  if (!draft.files.some(({ path }) => path === entry)) draft.add({ path: entry }, []);
  draft.add({ path: "PKG-INFO" }, ["Metadata-Version: 2.1", "Name: demo", both`Version: ${VERSION}`]);
  draft.add({ path: "pyproject.toml" }, ["[project]", 'name = "demo"', both`version = "${VERSION}"`]);
}
