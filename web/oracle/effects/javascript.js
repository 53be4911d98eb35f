// The parts of a package in CommonJS or in ES modules.
/** @import { Text } from "../types.js" */
/** @import { Api, Dialect, Expression, Link, Source, Wrapper } from "./types.js" */
/** @import { Draft } from "./draft.js" */
import { both, mapped, on } from "../text.js";
import { NpmPackage } from "./npm.js";
import { address, command, expression, fileName } from "./operands.js";

const FORMATS = {
  "CommonJS": { isModule: false, extension: ".js" },
  "CommonJS by type": { isModule: false, extension: ".js", type: "commonjs" },
  "ESM by type": { isModule: true, extension: ".js", type: "module" },
  "ESM by extension": { isModule: true, extension: ".mjs" },
};

/** @type {Record<string, Api>} */
const APIS = {
  exec: { module: "child_process", member: "exec", operand: command },
  execSync: { module: "node:child_process", member: "execSync", operand: command },
  spawnSync: { module: "child_process", member: "spawnSync", operand: command, rest: ", { shell: true }" },
  fetch: { member: "fetch", operand: address },
  get: { module: "node:https", member: "get", operand: address },
  writeFileSync: { module: "fs", member: "writeFileSync", operand: fileName, rest: ', "text"' },
  appendFileSync: { module: "node:fs", member: "appendFileSync", operand: fileName, rest: ', "text"' },
  eval: { member: "eval", operand: expression },
  runInThisContext: { module: "vm", member: "runInThisContext", operand: expression },
};

/** @type {Record<string, Source>} */
const SOURCES = {
  "constant": { declare: (name, literal) => [both`const ${name} = ${literal};`], read: (holder) => holder },
  "nested object": {
    declare: (name, literal) => [both`const ${name} = { retries: 3, job: { target: ${literal} } };`],
    read: (holder) => both`${holder}.job.target`,
  },
  "array": { declare: (name, literal) => [both`const ${name} = ["first", ${literal}];`], read: (holder) => both`${holder}[1]` },
  "return value": { declare: (name, literal) => [both`function ${name}() {\n  return ${literal};\n}`], read: (holder) => both`${holder}()` },
  "default argument": {
    declare: (name, literal) => [both`function ${name}(target = ${literal}) {\n  return target;\n}`],
    read: (holder) => both`${holder}()`,
  },
  "static field": { declare: (name, literal) => [both`class ${name} {\n  static target = ${literal};\n}`], read: (holder) => both`${holder}.target` },
  "instance field": { declare: (name, literal) => [both`class ${name} {\n  target = ${literal};\n}`], read: (holder) => both`new (${holder})().target` },
};

/** @type {Record<string, Wrapper>} */
const WRAPPERS = {
  "function": { declare: (name, body) => [both`function ${name}(value) {\n  ${body};\n}`], use: (wrapper, value) => both`${wrapper}(${value})` },
  "returned function": {
    declare: (name, body) => [both`const ${name} = (value) => () => ${body};`],
    use: (wrapper, value) => both`${wrapper}(${value})()`,
  },
  "API as an argument": {
    takesApi: true,
    declare: (name, body) => [both`function ${name}(action, value) {\n  ${body};\n}`],
    use: (wrapper, value, callee) => both`${wrapper}(${callee}, ${value})`,
  },
  "object's method": {
    declare: (name, body) => [both`const ${name} = {\n  start(value) {\n    ${body};\n  },\n};`],
    use: (wrapper, value) => both`${wrapper}.start(${value})`,
  },
  "class's method": {
    declare: (name, body) => [both`class ${name} {\n  start(value) {\n    ${body};\n  }\n}`],
    use: (wrapper, value) => both`new (${wrapper})().start(${value})`,
  },
  "class's constructor": {
    declare: (name, body) => [both`class ${name} {\n  constructor(value) {\n    ${body};\n  }\n}`],
    use: (wrapper, value) => both`new (${wrapper})(${value})`,
  },
  "field set by the constructor": {
    argument: "this.value",
    declare: (name, body) => [both`class ${name} {\n  constructor(value) {\n    this.value = value;\n  }\n  start() {\n    ${body};\n  }\n}`],
    use: (wrapper, value) => both`new (${wrapper})(${value}).start()`,
  },
};

/** @type {Dialect["calls"]} */
const CALLS = {
  "direct": (call, value) => both`${call(value)};`,
  "function called at once": (call, value) => both`((item) => ${call("item")})(${value});`,
  "callback of forEach": (call, value) => both`[${value}].forEach((item) => ${call("item")});`,
  "callback of a timer": (call, value) => both`setTimeout(() => ${call(value)}, 0);`,
  "callback of a promise": (call, value) => both`Promise.resolve(${value}).then((item) => ${call("item")});`,
};

/**
 * @param {Draft} draft
 * @returns {Dialect}
 */
export function javascript(draft) {
  const npm = new NpmPackage(draft, draft.choose("language", FORMATS));
  return {
    apis: APIS,
    sources: SOURCES,
    dataSources: dataSources(npm),
    wrappers: WRAPPERS,
    calls: CALLS,
    inert: "Array.of",
    canSwitchStart: true,
    statement: (code) => both`${code};`,
    comment: (text) => both`// ${text}`,
    define: (name, body) => [`function ${name}() {`, ...body.map((line) => both`  ${line}`), "}"],
    access: (api, role) => access(npm, api, role),
    start: (switches) => npm.start(switches),
    link: (from, name, role, switches) => link(npm, from, name, role, switches),
    finish: () => npm.finish(),
  };
}

/**
 * @param {NpmPackage} npm
 * @returns {Record<string, Source>}
 */
function dataSources({ draft, format }) {
  /** @type {(declare: (name: string, stem: string) => string[]) => Source} */
  const source = (declare) => ({
    declare: (name, literal, path) => declare(name, draft.addData(path, literal)),
    read: (holder) => both`${holder}.target`,
  });
  if (format.isModule) {
    return {
      "JSON by import": source((name, stem) => [`import ${name} from "./${stem}.json" with { type: "json" };`]),
      "JSON by readFileSync": source((name, stem) => [
        'import { readFileSync } from "node:fs";',
        `const ${name} = JSON.parse(readFileSync(new URL("./${stem}.json", import.meta.url), "utf8"));`,
      ]),
    };
  }
  return {
    "JSON by require": source((name, stem) => [`const ${name} = require("./${stem}.json");`]),
    "JSON by require without an extension": source((name, stem) => [`const ${name} = require("./${stem}");`]),
    "JSON by readFileSync": source((name, stem) => [
      `const ${name} = JSON.parse(require("fs").readFileSync(require("path").join(__dirname, "${stem}.json"), "utf8"));`,
    ]),
  };
}

/**
 * The ways to get one name from a module.
 * @param {NpmPackage} npm
 * @param {Text} specifier
 * @param {string} name
 * @returns {Record<string, Expression>}
 */
function imports({ draft, format }, specifier, name) {
  const local = draft.name("local");
  if (format.isModule) {
    return {
      "named": { needs: [both`import { ${name} } from "${specifier}";`], code: name },
      "renamed": { needs: [both`import { ${name} as ${local} } from "${specifier}";`], code: local },
      "namespace": { needs: [both`import * as ${local} from "${specifier}";`], code: `${local}.${name}` },
      "awaited": { needs: [both`const { ${name} } = await import("${specifier}");`], code: name },
    };
  }
  return {
    "inline": { needs: [], code: both`require("${specifier}").${name}` },
    "destructured": { needs: [both`const { ${name} } = require("${specifier}");`], code: name },
    "alias": { needs: [both`const ${local} = require("${specifier}").${name};`], code: local },
    "namespace": { needs: [both`const ${local} = require("${specifier}");`], code: `${local}.${name}` },
  };
}

/**
 * @param {NpmPackage} npm
 * @param {Api} api
 * @param {string} role
 * @returns {Expression}
 */
function access(npm, { module, member }, role) {
  if (module) return npm.draft.choose(role, imports(npm, module, member));
  const local = npm.draft.name("local");
  return npm.draft.choose(role, {
    "global": { needs: [], code: member },
    "member of globalThis": { needs: [], code: `globalThis.${member}` },
    "alias": { needs: [`const ${local} = ${member};`], code: local },
    "destructured": { needs: [`const { ${member}: ${local} } = globalThis;`], code: local },
  });
}

/**
 * @param {NpmPackage} npm
 * @param {string} from
 * @param {string} name
 * @param {string} role
 * @param {boolean} switches
 * @returns {Link}
 */
function link(npm, from, name, role, switches) {
  const { draft } = npm;
  const { isModule } = npm.format;
  const barrels = draft.random.pick([0, 0, 0, 0, 1, 1, 2]);
  const first = npm.route(from, role, switches && barrels === 0);
  let last = first;
  for (let barrel = 1; barrel <= barrels; barrel++) {
    const next = npm.route(on(last.path, 1), `${role} from barrel ${barrel}`, switches && barrel === barrels);
    draft.add(last, [draft.choose(`barrel ${barrel} of ${role}`, reexports(isModule, next.specifier, name))]);
    last = next;
  }

  const place = { path: last.path, shadowIn: last.shadowIn };
  const load = isModule ? both`import "${first.specifier}";` : both`require("${first.specifier}");`;
  if (barrels === 0 && draft.random.chance(20)) {
    draft.parts[`import of ${role}`] = "default";
    const need = mapped(first.specifier, (path) => (isModule ? `import ${name} from "${path}";` : `const ${name} = require("${path}");`));
    const exporting = [isModule ? `export default ${name};` : `module.exports = ${name};`];
    return { ...place, load, imported: { needs: [need], code: name }, exporting };
  }
  const exporting = [isModule ? `export { ${name} };` : draft.random.pick([`exports.${name} = ${name};`, `module.exports = { ${name} };`])];
  return { ...place, load, imported: draft.choose(`import of ${role}`, imports(npm, first.specifier, name)), exporting };
}

/**
 * @param {boolean} isModule
 * @param {Text} specifier
 * @param {string} name
 * @returns {Record<string, Text>}
 */
function reexports(isModule, specifier, name) {
  if (isModule) {
    return {
      "star": both`export * from "${specifier}";`,
      "named": both`export { ${name} } from "${specifier}";`,
      "imported first": both`import { ${name} } from "${specifier}";\nexport { ${name} };`,
    };
  }
  return {
    "whole": both`module.exports = require("${specifier}");`,
    "named": both`exports.${name} = require("${specifier}").${name};`,
    "spread": both`module.exports = { ...require("${specifier}") };`,
    "assigned": both`Object.assign(exports, require("${specifier}"));`,
  };
}
