// Code that moves to a place where it does something else.
/** @import { Context, Fragment, Language, Part, Text } from "../types.js" */
import { times } from "../random.js";
import { both, joined } from "../text.js";
import { testPath } from "./aside.js";
import { emit, plain } from "./housing.js";

/**
 * A function that is long enough to be worth folding, and shares no line of its body with another.
 * @param {Language} language
 * @param {string} name
 * @param {string} mark
 * @param {string} [result]
 */
export function definition(language, name, mark, result = `"${mark}"`) {
  const steps = times(6, (index) => `${mark}s${index} = "step ${index} of ${mark}"`);
  if (language === "python") return [`def ${name}():`, ...steps, `return ${result}`].join("\n    ");
  return `function ${name}() {\n${steps.map((step) => `  const ${step};\n`).join("")}  return ${result};\n}`;
}

/**
 * @param {Language} language
 * @param {string} head
 * @param {string} mark
 * @param {string} [member]
 */
export function classDefinition(language, head, mark, member = "") {
  if (language === "python") return [`class ${head}:`, member, definition(language, `${mark}m`, mark)].join("\n").replace(/\n+/g, "\n    ");
  return `class ${head} {\n  ${member}\n  ${definition(language, `${mark}m`, mark).replace("function ", "").replaceAll("\n", "\n  ")}\n}`;
}

/**
 * Two texts that change places.
 * @param {string} first
 * @param {string} second
 * @returns {Text}
 */
export function swapped(first, second) {
  return [`${first}\n${second}`, `${second}\n${first}`];
}

/**
 * A diff may take either text for the one that moved, so both hold a mark and either mark will do.
 * @param {string} n
 * @param {Text[]} code
 * @returns {Fragment}
 */
function reordering(n, code) {
  return { code, shows: [`+${n}a`, `+${n}b`] };
}

/**
 * Statements that are longer than a definition, so that a diff leaves them in place.
 * @param {Language} language
 * @param {string} mark
 * @param {string} last
 */
function statements(language, mark, last) {
  return [...times(12, (index) => `${language === "python" ? "" : "var "}${mark}p${index} = ${index};`), last].join("\n");
}

/** @type {Record<Language, Record<string, (n: string) => Fragment>>} */
export const MOVES = {
  javascript: {
    "check moved below its call": (n) =>
      reordering(n, [`function ${n}(allowed) {`, swapped(`  if (!allowed) {\n    return "${n}a";\n  }`, `  out.push("${n}b");`), "}", `${n}(false);`]),
    "called function moved below a call": (n) =>
      reordering(n, [swapped(`(${definition("javascript", `${n}f`, `${n}a`, "out.push(1)")})();`, statements("javascript", `${n}b`, "out.push(2);"))]),
    "functions of one name swapped": (n) =>
      reordering(n, ["(function () {", swapped(definition("javascript", n, `${n}a`), definition("javascript", n, `${n}b`)), `out.push(${n}());`, "})();"]),
    "class moved below its use": (n) =>
      reordering(n, [swapped(classDefinition("javascript", n, `${n}a`), statements("javascript", `${n}b`, `try { new ${n}(); } catch { out.push("${n}b"); }`))]),
    "class moved below a call that uses it": (n) =>
      reordering(n, [
        `function ${n}f() { try { new ${n}(); } catch { out.push(1); } }`,
        swapped(classDefinition("javascript", n, `${n}a`), statements("javascript", `${n}b`, `${n}f("${n}b");`)),
      ]),
    "static fields swapped": (n) => swappedClasses("javascript", n, (value) => ["", `static field = out.push(${value});`]),
    "static blocks swapped": (n) => swappedClasses("javascript", n, (value) => ["", `static { out.push(${value}); }`]),
    "computed keys swapped": (n) => swappedClasses("javascript", n, (value) => ["", `[out.push(${value})]() {}`]),
    "computed bases swapped": (n) => swappedClasses("javascript", n, (value) => [` extends (out.push(${value}), Object)`, ""]),
    "static field moved below an assignment": (n) =>
      reordering(n, [
        `var ${n}v = 1;`,
        swapped(classDefinition("javascript", n, `${n}a`, `static field = ${n}v;`), statements("javascript", `${n}b`, `${n}v = "${n}b";`)),
        `out.push(${n}.field);`,
      ]),
    "table moved below its use": (n) =>
      reordering(n, [
        swapped(`var ${n} = [\n${times(4, (index) => `  "${n}a${index}",\n`).join("")}];`, statements("javascript", `${n}b`, `out.push(typeof ${n}, "${n}b");`)),
      ]),
    "function moved into another scope": (n) =>
      reordering(n, [
        `var ${n}v = 1;`,
        swapped(definition("javascript", n, `${n}a`, `${n}v`), `(function (${n}v) {\n${statements("javascript", `${n}b`, "")}`),
        `out.push(${n}());`,
        "})(2);",
      ]),
  },
  python: {
    "check moved below its call": (n) =>
      reordering(n, [`def ${n}(allowed):`, swapped(`    if not allowed:\n        return "${n}a"`, `    out.append("${n}b")`), `${n}(False)`]),
    "functions of one name swapped": (n) =>
      reordering(n, [swapped(definition("python", n, `${n}a`), definition("python", n, `${n}b`)), `out.append(${n}())`]),
    "function moved below an assignment to its name": (n) =>
      reordering(n, [swapped(definition("python", n, `${n}a`), statements("python", `${n}b`, `${n} = lambda: "${n}b"`)), `out.append(${n}())`]),
    "function moved below a use of the builtin": (n) =>
      reordering(n, [swapped(definition("python", "tuple", `${n}a`), statements("python", `${n}b`, "out.append(tuple())"))]),
    "class moved below its use": (n) =>
      reordering(n, [swapped(classDefinition("python", n, `${n}a`), statements("python", `${n}b`, `try: ${n}()\nexcept NameError: out.append("${n}b")`))]),
    "class bodies swapped": (n) => swappedClasses("python", n, (value) => ["", `field = out.append(${value})`]),
    "subclasses that register swapped"(n) {
      const { code, shows } = swappedClasses("python", n, () => [`(${n})`, ""]);
      return { code: [`class ${n}:`, "    def __init_subclass__(cls): out.append(cls.__name__)", ...code], shows };
    },
    "decorated functions swapped": (n) =>
      reordering(n, [
        `def ${n}(f): out.append(f())`,
        swapped(`@${n}\n${definition("python", `${n}a`, `${n}a`)}`, `@${n}\n${definition("python", `${n}b`, `${n}b`)}`),
      ]),
    "functions swapped in a module that lists them": (n) =>
      reordering(n, [
        swapped(definition("python", `${n}a`, `${n}a`), definition("python", `${n}b`, `${n}b`)),
        `out.append([name for name in list(globals()) if name.startswith("${n}")])`,
      ]),
    "annotations that run swapped"(n) {
      const define = (/** @type {string} */ name) => definition("python", name, name).replace("()", `(a: list["${name}"])`);
      return reordering(n, [`class ${n}:`, "    def __class_getitem__(cls, key): out.append(key)", `list = ${n}`, swapped(define(`${n}a`), define(`${n}b`)), "del list"]);
    },
    "default moved below an assignment": (n) =>
      reordering(n, [
        `${n}v = 1`,
        swapped(definition("python", n, `${n}a`, "value").replace("()", `(value=${n}v)`), statements("python", `${n}b`, `${n}v = "${n}b"`)),
        `out.append(${n}())`,
      ]),
  },
};

/**
 * @param {Language} language
 * @param {string} n
 * @param {(value: number) => [string, string]} effect Gives what follows a class's name, and its first member.
 */
function swappedClasses(language, n, effect) {
  const define = (/** @type {string} */ name, /** @type {number} */ index) => {
    const [base, member] = effect(index);
    return classDefinition(language, name + base, name, member);
  };
  return reordering(n, [swapped(define(`${n}a`, 0), define(`${n}b`, 1))]);
}

/**
 * A function moves to another file, where a name in it means something else, or where it replaces another function.
 * @param {Context} context
 * @returns {Part}
 */
export function moveBetweenFiles(context) {
  const { random, language, name } = context;
  const n = name("v");
  const isPython = language === "python";
  const setting = (/** @type {number} */ value) => `${isPython ? "" : "const "}${n}v = ${value};`;
  const moved = definition(language, n, `${n}a`, `${n}v`);
  const [leaves, arrives] = [both`${[moved, ""]}`, both`${["", moved]}`];
  const call = emit(context, `${n}()`);

  if (random.chance(50)) {
    const { files, path, probe } = plain(context, [setting(1), definition(language, n, `${n}b`), arrives, call]);
    const source = { path: testPath(context), text: joined([setting(1), leaves, ""], "\n") };
    return { files: [...files, source], mutations: [{ kind: "function moved out of a test", path, probe, shows: [`+${n}a`] }] };
  }
  const stem = name("home");
  const exported = isPython ? "" : both`${[`exports.${n} = ${n};`, ""]}`;
  const source = plain(context, [setting(1), leaves, exported], stem);
  const imported = isPython ? `from .${stem} import ${n}` : `const { ${n} } = require("./${stem}.js");`;
  const { files, path, probe } = plain(context, [[imported, ""], setting(2), arrives, call]);
  return { files: [...files, ...source.files], mutations: [{ kind: "function moved beside another variable", path, probe, shows: [`+return ${n}v`] }] };
}
