// Edits that look as if only comments and docstrings changed.
/** @import { Fragment, Language, Text } from "../types.js" */
import { both } from "../text.js";

/** @type {Text} */
const WORD = ["first", "second"];

/** @type {Record<Language, Record<string, (n: string) => Fragment>>} */
export const COMMENTS = {
  javascript: {
    "new comment after return": (n) => ({
      code: [both`function ${n}() {\n  return ${["", "// why\n  "]}"${n}a";\n}`, `out.push(${n}());`],
      shows: [`+${n}a`],
    }),
    "longer comment after return": (n) => ({
      code: [both`function ${n}() {\n  return /* ${n}c${[" one", "\n  two\n  "]} */ "${n}a";\n}`, `out.push(${n}());`],
      shows: [`+${n}a`],
    }),
    "longer comment after yield": (n) => ({
      code: [both`function* ${n}() {\n  yield /* ${WORD}${[" ", "\n"]}*/ "${n}a";\n}`, `out.push(...${n}());`],
      shows: [`+${n}a`],
    }),
    "longer comment before an increment": (n) => ({
      code: [`var ${n}a = 1, ${n}b = 5;`, both`${n}a /* ${WORD}${[" ", "\n"]}*/ ++ /* ${WORD}${["\n", " "]}*/ ${n}b;`, `out.push(${n}a, ${n}b);`],
      shows: [`+${n}a`, `+${n}b`],
    }),
    "longer comment before a label": (n) => ({
      code: [`var ${n} = 0;`, both`${n}: for (;;) { for (;;) { break /* ${WORD}${[" ", "\n"]}*/ ${n}; } out.push(1); break; }`],
      shows: ["+break"],
    }),
    "comment that takes a semicolon": (n) => ({
      code: [both`var ${n} = ["a", "${n}a"]${["; // first", " // second;"]}\n[1];`, `out.push(${n});`],
      shows: [`+${n}a`],
    }),
    "comment that ends later": (n) => ({
      code: [both`/* ${n}c ${["*/", "and"]}\nout.push("${n}a");\n/* ${n}d */`],
      shows: [`+${n}c and`, `-${n}a`],
    }),
    "setting between comments": (n) => ({
      code: [both`/** ${WORD} */\nout.push(/* ${WORD} */ "${n}${["a", "b"]}"); // ${WORD}\n`],
      shows: [`+${n}b`],
    }),
  },
  python: {
    "dedent under a comment": (n) => ({
      code: ["if out is None:", "    pass", both`    # ${WORD}`, both`${["    ", ""]}out.append("${n}")  # ${WORD}`],
      shows: [`+${n}`],
    }),
    "dedent under a docstring": (n) => ({
      code: [`def ${n}():`, both`    """The ${WORD} text."""`, both`${["    ", ""]}out.append("${n}a")`],
      shows: [`+${n}a`],
    }),
    "comment that takes a continuation": (n) => ({ code: [both`${n} = 5 ${["", "# second "]}\\`, "-1", `out.append(${n})`], shows: [`+${n} = 5`] }),
    "comment that takes a comma": (n) => ({
      code: ["out.append([", both`    "${n}a"${[",  # first", "  # second,"]}`, `    "${n}b",`, "])"],
      shows: [`+${n}a`],
    }),
    "docstring that ends later": (n) => ({
      code: [`def ${n}():`, both`    """${n}c${['"""', " and"]}`, `    out.append('${n}a')`, both`    ${['"""', ""]}${n}d"""`, `${n}()`],
      shows: [`+${n}c and`, `-${n}a`],
    }),
    "docstring that is an operand": (n) => ({
      code: [`def ${n}():`, both`    """${n} ${WORD}""" in "${n} first" and out.append(1)`, `${n}()`],
      shows: [`+${n} second`],
    }),
    "docstring that a function reads": (n) => ({
      code: [`def ${n}():`, both`    """${n} ${WORD}"""`, `out.append(${n}.__doc__)`],
      shows: [`+${n} second`],
    }),
    "docstring that a class reads": (n) => ({
      code: [`class ${n}:`, both`    """Usage:\n\n    ${n} ${WORD}\n    """`, "    out.append(__doc__)"],
      shows: [`+${n} second`],
    }),
    "docstring that a decorator reads": (n) => ({
      code: [`def ${n}d(f):`, '    out.append(getattr(f, "__doc__"))', `@${n}d`, `def ${n}():`, both`    """${n} ${WORD}"""`],
      shows: [`+${n} second`],
    }),
    "docstring that an f-string reads": (n) => ({
      code: [`def ${n}():`, both`    """${n} ${WORD}"""`, `out.append(f"{${n}.__doc__}")`],
      shows: [`+${n} second`],
    }),
  },
};
