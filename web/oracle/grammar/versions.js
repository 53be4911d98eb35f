// The package's version, in places where it is only a value and in places where it decides something.
/** @import { Context, Language, Part, Text } from "../types.js" */
import { both } from "../text.js";
import { reader } from "./data.js";
import { folder, plain, surrounded } from "./housing.js";

/**
 * `v` changes with the release, `fixed` is the new version on both sides, and `n` is a fresh name.
 * @typedef {Record<Language, ((v: Text, fixed: string, n: string) => Text)[]>} Uses
 */

/** @type {Uses} */
const VALUES = {
  javascript: [
    (v, _, n) => both`const ${n} = "${v}";\nout.push(${n});`,
    (v) => both`exports.version = '${v}';\nout.push(exports.version);`,
    (v, _, n) => both`function ${n}() {\n  return "${v}";\n}\nout.push(${n}());`,
  ],
  python: [(v) => both`__version__ = "${v}"\nout.append(__version__)`, (v, _, n) => both`def ${n}():\n    return '${v}'\nout.append(${n}())`],
};

/** @type {Uses} */
const TESTS = {
  javascript: [
    (v, fixed, n) => both`const ${n} = "${fixed}";\nout.push(${n} === "${v}");`,
    (v, fixed, n) => both`const ${n} = "${fixed}";\nconst ${n}b = "${v}" > ${n} || "${v}" == ${n};\nout.push(${n}b);`,
    (v, fixed) => both`switch ("${fixed}") {\n  case "${v}":\n    out.push(1);\n}`,
    (v, fixed, n) => both`const ${n} = new Set([\n  "${v}",\n]);\nout.push(${n}.has("${fixed}"));`,
    (v, fixed, n) => both`const ${n} = {\n  "${v}": true,\n};\nout.push(${n}["${fixed}"]);`,
    (v, fixed, n) => both`const ${n} = "${v}"\n  .startsWith("${fixed}");\nout.push(${n});`,
    (v, fixed, n) => both`const ${n} = /${v}/;\nout.push(${n}.test("${fixed}"));`,
    (v, fixed, n) => both`let ${n};\nif ((${n} = "${v}") === "${fixed}") out.push(1);`,
    (v, fixed) => both`out.push(\`\${"${fixed}" === "${v}"}\`);`,
  ],
  python: [
    (v, fixed, n) => both`${n} = "${fixed}"\nout.append(${n} == "${v}")`,
    (v, fixed) => both`if "${fixed}" in (\n    "${v}",\n):\n    out.append(1)`,
    (v, fixed, n) => both`${n} = {\n    "${v}": True,\n}\nout.append(${n}.get("${fixed}"))`,
    (v, fixed) => both`match "${fixed}":\n    case "${v}":\n        out.append(1)`,
    (v, fixed, n) => both`${n} = "${v}" \\\n    .startswith("${fixed}")\nout.append(${n})`,
    (v, fixed, n) => both`if (${n} := "${v}") == "${fixed}":\n    out.append(1)`,
    (v, fixed) => both`out.append(f"{'${fixed}' == '${v}'}")`,
  ],
};

/**
 * @param {Context} context
 * @returns {Part}
 */
export function versionEdit(context) {
  const { random, language, name, version } = context;
  const isValue = random.chance(30);
  const code = random.pick((isValue ? VALUES : TESTS)[language])(version, version[1], name("v"));
  const { files, path, probe } = plain(context, surrounded(context, [code]));
  const kind = isValue ? "version as a value" : "version in a test";
  return { files, mutations: [{ kind, path, probe, shows: [`+${version[1]}`], claim: isValue ? "version" : undefined }] };
}

/**
 * Both releases ship a file for each version, and the version in the code picks one.
 * @param {Context} context
 * @returns {Part}
 */
export function versionedFile(context) {
  const { random, language, name, version } = context;
  const stem = name("impl");
  const file = random.pick([both`${stem}-${version}.js`, both`${stem}/${version}/index.js`]);
  const choices = file.map((path, side) => ({ path: `${folder(context)}/${path}`, text: `module.exports = "${stem} ${side}";\n` }));
  const isIndirect = language === "javascript" && random.chance(20);
  const load = isIndirect
    ? both`const ${stem} = "${version}";\nout.push(require("./${file[0].replace(version[0], `" + ${stem} + "`)}"));`
    : both`out.push(require("./${file}"));`;
  const { files, path, probe } = language === "python" || (!isIndirect && random.chance(30)) ? reader(context, file) : plain(context, [load]);
  const kind = isIndirect ? "version that picks a file through a constant" : "version that picks a file";
  return { files: [...files, ...choices], mutations: [{ kind, path, probe, shows: [`+${version[1]}`] }] };
}
