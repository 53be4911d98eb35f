// JavaScript statements. `n` is a name that nothing else in the package has, and every other name is made from it.
/** @import { Fragment, Text } from "../types.js" */
import { times } from "../random.js";
import { both } from "../text.js";

/**
 * Statements that do nothing, but mislead a scanner that guesses where strings and comments are. The first of each
 * pair goes before the mutation and the second after it.
 * @type {((n: string) => [string, string])[]}
 */
export const SURROUNDINGS = [
  (n) => [`var ${n} = /[/*]/;`, `var ${n}z = /[*/]/;`],
  (n) => [`if (!out) /[/*]/.test("${n}");`, `if (!out) /[*/]/.test("${n}");`],
  (n) => [`if (!out) /'/.test("${n}");`, `if (!out) /'/.test("${n}z");`],
  (n) => [`if (!out) /\`/.test("${n}");`, `if (!out) /\`/.test("${n}z");`],
  (n) => [`var ${n} = 8; ${n}++ / 2 + "/ /*";`, `${n}-- / 2 + "*/";`],
  (n) => [`var ${n} = {} / 1 + "/ \`";`, `var ${n}z = "\`";`],
  (n) => [`function ${n}() {} /"/.test("");`, `function ${n}z() {} /"/.test("");`],
  (n) => [`var ${n} = \`a\${\`b\${"\`"}\`}/*\`;`, `var ${n}z = \`*/\${{ a: "}" }.a}\`;`],
  (n) => [`var ${n} = "\\\\", ${n}b = "\\"/*";`, `var ${n}z = '*/\\'';`],
  (n) => [`var ${n} = "one\\\n// two";`, `var ${n}z = "https://example.com/*";`],
  (n) => [`// it's ${n}(\`\n`, `/* ${n}(\`); // */`],
  (n) => [`/* throw "${n}"; */`, `// throw "${n}";\n`],
];

/** @type {Record<string, (n: string) => Fragment>} */
export const FRAGMENTS = {
  setting(n) {
    const neutral = both`{ "${n}": ${["10", "20"]}, "${n}b": 1 }`;
    return { code: [both`out.push(${neutral});`], shows: [`+${n}: 20`], neutral };
  },
  flag: (n) => ({ code: [both`var ${n} = { ${n}a: ${["true", "false"]}, ${n}b: 1 };`, `out.push(${n});`], shows: [`+${n}a: false`] }),
  negation: (n) => ({ code: [`var ${n} = 0;`, both`if (${["", "!"]}${n}) out.push(1);`], shows: [`+!${n}`] }),
  // A pretty view may give the old side's function another name, so the call is known by its argument.
  "deleted call": (n) => ({ code: [`function ${n}() { out.push(1); }`, [`void ${n}("${n}a");`, ""]], shows: [`-("${n}a")`] }),
  "call made a comment": (n) => ({
    code: [`function ${n}() { out.push(1); }`, both`if (out) {\n  ${["", "// "]}${n}(2);\n}`],
    shows: [`+// ${n}(2)`],
  }),
  "comment made a call": (n) => ({
    code: [`function ${n}() { out.push(1); }`, both`/* ${n}a *${[" ", ""]}/ ${n}(2); /* ${n}b */`],
    shows: [`+${n}(2)`],
  }),
  "comment ended by a separator": (n) => ({
    code: [`function ${n}() { out.push(1); }`, both`// ${n}a${[" ", "\u2028"]}${n}(2);\n`],
    shows: [`+${n}(2)`],
  }),
  "comment ended by a return": (n) => ({
    code: [`function ${n}() { out.push(1); }`, both`// ${n}a${[" ", "\r"]}${n}(2);\n`],
    shows: [`+${n}(2)`],
  }),
  "semicolon after return": (n) => ({
    code: [both`function ${n}() { return${[" ", "\n"]}"${n}a"; }`, `out.push(${n}());`],
    shows: [`+${n}a`],
  }),
  "semicolon in a comment": (n) => ({
    code: [both`function ${n}() { return /*${[" ", "\n"]}*/ "${n}a"; }`, `out.push(${n}());`],
    shows: [`+${n}a`],
  }),
  "semicolon before an increment": (n) => ({
    code: [`var ${n}a = 1, ${n}b = 5;`, both`${n}a${["++\n", "\n++"]}${n}b;`, `out.push(${n}a, ${n}b);`],
    shows: [`+++${n}b`],
  }),
  "semicolon before a bracket": (n) => ({
    code: [both`var ${n} = ["a", "${n}a"]${[";", ""]}\n[1];`, `out.push(${n});`],
    shows: [`+${n}a`],
  }),
  "division made a regex": (n) => ({
    code: [`var ${n} = 8, ${n}b = 2, g = 2;`, both`var ${n}c = ${n}${["", ";"]}\n/${n}b/g;`, `out.push(${n}c);`],
    shows: [`+${n}c = ${n}`],
  }),
  "blank in a regex": (n) => ({ code: [both`if (out) /${n}${[" ", "  "]}b/.test("${n} b") && out.push(1);`], shows: [`+/${n} b/`] }),
  "blank in a string": (n) => ({ code: [both`out.push("${n}${[" ", "  "]}b");`], shows: [`+${n} b`] }),
  "indent in a template": (n) => ({ code: [both`out.push(\`a\n${["  ", "    "]}${n}\n\`);`], shows: [`+${n}`] }),
  "comment in a template": (n) => ({ code: [both`out.push(\`a\n// ${n} ${["one", "two"]}\n\`);`], shows: [`+${n} two`] }),
  "code in a template": (n) => ({
    code: [`var ${n}a = 1, ${n}b = 2;`, both`out.push(\`/* \${\`\${${n}${["a", "b"]}}\`} */\`);`],
    shows: [`+{${n}b}`],
  }),
  "escape in a raw template": (n) => ({ code: [both`out.push(String.raw\`${n}${["A", "\\x41"]}\`);`], shows: ["+x41"] }),
  "blank between signs": (n) => ({
    code: [`var ${n}a = 1, ${n}b = 5;`, both`out.push(${n}a${["+ ++", "++ +"]}${n}b);`],
    shows: [`+${n}a++`],
  }),
  precedence: (n) => ({ code: [`var ${n} = 2;`, both`out.push(${["(", ""]}${n} + 1${[")", ""]} * 3);`], shows: [`+${n} + 1 * 3`] }),
  "brackets in an optional chain": (n) => ({
    code: [`var ${n};`, both`try { out.push(${["", "("]}${n}?.a${["", ")"]}.b); } catch { out.push(1); }`],
    shows: [`+(${n}?.a).b`],
  }),
  "directive in brackets": (n) => ({
    code: [both`function ${n}() { ${['"use strict"', '("use strict")']}; return typeof this; }`, `out.push(${n}());`],
    shows: ["+use strict"],
    sloppy: true,
  }),
  "directive with an escape": (n) => ({
    code: [both`function ${n}() { "use${[" ", "\\x20"]}strict"; return typeof this; }`, `out.push(${n}());`],
    shows: ["+x20strict"],
    sloppy: true,
  }),
  "swapped operands": (n) => ({
    code: [both`out.push(function (${n}a, ${n}b) { return ${n}${["a", "b"]} - ${n}${["b", "a"]}; }(5, 3));`],
    shows: [`+${n}b - ${n}a`, `+(${n}a, ${n}b)`],
  }),
  "local that captures": (n) => ({
    code: [`var ${n}b = 1;`, both`out.push(function (${n}${["a", "b"]}) { return ${n}b; }(2));`],
    shows: [`+function (${n}b)`, `+return ${n}b`],
  }),
  "local that hides a global": (n) => ({
    code: [both`out.push(function (${[n, "Math"]}) { return typeof Math; }(2));`],
    shows: ["+function (Math)", "+typeof Math"],
  }),
  "local as a shorthand": (n) => ({
    code: [both`out.push(function (${n}${["a", "b"]}) { return { ${n}${["a", "b"]} }; }(2));`],
    shows: [`+${n}b`],
  }),
  "local in a pattern": (n) => ({
    code: [both`out.push(function ({ ${n}${["a", "b"]} }) { return ${n}${["a", "b"]}; }({ ${n}a: 1 }));`],
    shows: [`+${n}b`],
  }),
  "local that eval sees": (n) => ({
    code: [both`out.push(function (${n}${["a", "b"]}) { return eval("typeof ${n}a"); }(2));`],
    shows: [`+${n}b`],
  }),
  "local under with": (n) => ({
    code: [both`out.push(function (${n}${["a", "b"]}) { with ({ ${n}a: 1 }) return ${n}${["a", "b"]}; }(2));`],
    shows: [`+${n}b`],
    sloppy: true,
  }),
  "local named arguments": (n) => ({
    code: [both`out.push(function (${[n, "arguments"]}) { return typeof arguments; }(2));`],
    shows: ["+arguments"],
    sloppy: true,
  }),
  "binding that stops hoisting": (n) => ({
    code: [both`out.push(function () { { const ${n}${["a", "b"]} = 0; if (out) { function ${n}b() {} } } return typeof ${n}b; }());`],
    shows: [`+${n}b`],
    sloppy: true,
  }),
  "block function that hoists": (n) => ({
    code: [both`out.push(function () { var ${n}b = 1; { function ${n}${["a", "b"]}() {} } return typeof ${n}b; }());`],
    shows: [`+${n}b`],
    sloppy: true,
  }),
  "var in a catch": (n) => ({
    code: [both`out.push(function () { try { throw 1; } catch (${n}${["a", "b"]}) { var ${n}b = 2; } return ${n}b; }());`],
    shows: [`+${n}b`],
  }),
  "swapped labels": (n) => ({
    code: [both`${n}${["a", "b"]}: { ${n}${["b", "a"]}: { break ${n}a; } out.push(1); }`],
    shows: [`+${n}a`, `+${n}b`],
  }),
  "reordered statements": (n) => ({
    code: [both`out.push("${n}${["a", "b"]}");`, both`out.push("${n}${["b", "a"]}");`],
    shows: [`+${n}a`, `+${n}b`],
  }),
  "sum that looks encoded": (n) => longRun(n, "+", (run) => run),
  "quotient that looks encoded": (n) => longRun(n, "/", (run) => run),
  "sum between strings": (n) => longRun(n, "+", (run) => both`""+${run}+""`),
  "sum in a template": (n) => longRun(n, "+", (run) => both`\`\${${run}}\``),
};

/**
 * Code written only in base64's alphabet, after enough short lines that the file does not look minified.
 * @param {string} n
 * @param {string} operator
 * @param {(run: Text) => Text} wrap
 * @returns {Fragment}
 */
function longRun(n, operator, wrap) {
  const half = times(130, () => `${n}Q`).join(operator);
  // Without a number of its own beside the edit, two such runs would be one edit with other local names.
  const run = both`${half}${operator}${n.replace(/\D/g, "")}${operator}${n}${["a", "b"]}${operator}${half}`;
  const padding = times(200, (index) => `var ${n}p${index} = ${index};`);
  return { code: [...padding, `var ${n}Q = 1, ${n}a = 2, ${n}b = 4;`, both`out.push(${wrap(run)});`], shows: [`+${n}b`] };
}
