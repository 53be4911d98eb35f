// Edits that look like a bundler's or an author's renaming, or like a change of quotes.
/** @import { Fragment } from "../types.js" */
import { both } from "../text.js";

/** @type {Record<string, (n: string) => Fragment>} */
export const BINDINGS = {
  "lost suffix that captures"(n) {
    const inner = both`${n}${["$1", ""]}`;
    return {
      code: [`var ${n} = 1;`, "out.push(function () {", both`  const ${inner} = 2;`, both`  const ${n}c = ${inner} * 10;`, `  return ${n}c + ${n};`, "}());"],
      shows: [`+const ${n} = 2`, `+${n}c + ${n}`],
    };
  },
  "suffix of another variable": (n) => ({
    code: ["out.push(function () {", `  const ${n}$1 = 1;`, `  const ${n}$2 = 2;`, both`  return ${n}$${["1", "2"]};`, "}());"],
    shows: [`+return ${n}$2`, `+${n}$2 = 2`],
  }),
  "swap of the declarations alone": (n) => ({
    code: ["out.push(function () {", both`  const ${n}${["", "$1"]} = 1;`, both`  const ${n}${["$1", ""]} = 2;`, `  return [${n}, ${n}$1];`, "}());"],
    shows: [`+${n}$1 = 1`, `+[${n}, ${n}$1]`],
  }),
  "swap that misses one use"(n) {
    const [a, b] = [both`${n}${["a", "b"]}`, both`${n}${["b", "a"]}`];
    return {
      code: [both`(function (${a}, ${b}) {`, both`  out.push(${a} + 1);`, both`  out.push(${b} + 2);`, `  out.push(${n}a + 3);`, "})(10, 20);"],
      shows: [`+${n}a + 3`, `+${n}b + 1`],
    };
  },
  "suffix on a property": (n) => ({ code: [both`out.push({ ${n}: 1, ${n}$1: 2 }.${n}${["", "$1"]});`], shows: [`+.${n}$1`] }),
  "suffix on a shorthand": (n) => ({
    code: ["out.push(function () {", both`  const ${n}${["", "$1"]} = 1;`, both`  return { ${n}${["", "$1"]} };`, "}());"],
    shows: [`+${n}$1`],
  }),
  "suffix on a name that is read": (n) => ({
    code: ["out.push(function () {", both`  class ${n}${["", "$1"]} {}`, both`  return ${n}${["", "$1"]}.name;`, "}());"],
    shows: [`+${n}$1`],
  }),
  "class renamed by hand": (n) => ({
    code: ["out.push(function () {", both`  class ${n}${["Reader", "Writer"]} {}`, both`  return ${n}${["Reader", "Writer"]}.name;`, "}());"],
    shows: [`+${n}Writer`],
    renames: [`${n}Reader`, `${n}Writer`],
  }),
  "other private name": (n) => ({
    code: [`class ${n} {`, `  #${n}a = 1;`, `  #${n}b = 2;`, both`  read() { return this.#${n}${["a", "b"]}; }`, "}", `out.push(new ${n}().read());`],
    shows: [`+this.#${n}b`, `+#${n}b = 2`],
  }),
  "private name that captures": (n) => ({
    code: [
      `class ${n} {`,
      `  #${n}a = 1;`,
      "  read() {",
      both`    return new (class { #${n}${["b", "a"]} = 2; has(o) { return #${n}a in o; } })().has(this);`,
      "  }",
      "}",
      `out.push(new ${n}().read());`,
    ],
    shows: [`+#${n}a = 2`, `+#${n}a in o`],
  }),
  "private name made public": (n) => ({ code: [both`out.push(new (class { ${["#", ""]}${n} = 1; })());`], shows: [`+${n} = 1`] }),
  "quotes made a template": (n) => ({ code: [`var ${n} = 1;`, both`out.push(${['"', "`"]}\${${n}}${['"', "`"]});`], shows: [`+{${n}}`] }),
  "quotes that join two strings": (n) => ({ code: [both`out.push(${['"', "'"]}${n}a", "${n}b${['"', "'"]});`], shows: [`+${n}a`] }),
  "quotes swapped inside too": (n) => ({ code: [both`out.push(${[`"${n}'s"`, `'${n}"s'`]});`], shows: [`+${n}s`] }),
  "quotes and a lost escape": (n) => ({ code: [both`out.push(${[`"${n}\\\\n"`, `'${n}\\n'`]});`], shows: [`+${n}\\n`] }),
  "directive made a template": (n) => ({
    code: [both`function ${n}() { ${['"use strict"', "`use strict`"]}; return typeof this; }`, `out.push(${n}());`],
    shows: ["+use strict"],
    sloppy: true,
  }),
};
