// Composes two releases of a package from the grammar's parts.
/** @import { Context, File, Language, Part } from "./types.js" */
import { createHash } from "node:crypto";

import { dataEdit } from "./grammar/data.js";
import { codeEdit, codingLine, globalRename } from "./grammar/edits.js";
import { mapEdit } from "./grammar/maps.js";
import { crowd, NOISE } from "./grammar/noise.js";
import { misleadingName, otherChunk, shadowingMove } from "./grammar/renames.js";
import { versionedFile, versionEdit } from "./grammar/versions.js";
import { Random, times } from "./random.js";
import { both, on, sides } from "./text.js";

const COMMON = [dataEdit, dataEdit, versionEdit, versionEdit, versionedFile, misleadingName, misleadingName, otherChunk, shadowingMove];

/** @type {Record<Language, ((context: Context) => Part)[]>} */
const PARTS = {
  javascript: [...COMMON, ...times(14, () => codeEdit), mapEdit, mapEdit, globalRename],
  python: [...COMMON, ...times(11, () => codeEdit), codingLine],
};

/** @type {[string, string][]} */
const VERSIONS = [["1.0.0", "1.0.1"], ["2.9.4", "2.10.0"], ["0.7.3", "1.0.0"]];

/**
 * @param {string} seed
 * @returns {Part}
 */
export function generate(seed) {
  const random = new Random(seed);
  let names = 100;
  /** @type {Context} */
  const context = {
    random,
    language: random.chance(62) ? "javascript" : "python",
    version: random.pick(VERSIONS),
    name: (stem) => `${stem}${names++}`,
  };
  const drawn = times(1 + random.below(4), () => random.pick(PARTS[context.language])(context));
  // Two parts of one kind could make the same edit without knowing that they are twins.
  const parts = [...new Map(drawn.map((part) => [part.mutations[0]?.kind, part])).values()];
  const files = [
    ...parts.flatMap((part) => part.files),
    ...times(random.below(3), () => random.pick(NOISE)(context)).flat(),
    ...(random.chance(6) ? crowd(context) : []),
  ];
  const pack = context.language === "python" ? wheel : npmPackage;
  return { files: pack(context, files), mutations: parts.flatMap((part) => part.mutations) };
}

/**
 * @param {Context} context
 * @param {File[]} files
 */
function npmPackage({ version }, files) {
  return [...files, { path: "package.json", text: both`{\n  "name": "demo",\n  "version": "${version}"\n}\n` }];
}

/**
 * @param {Context} context
 * @param {File[]} contents
 */
function wheel({ version }, contents) {
  const info = both`demo-${version}.dist-info`;
  const files = [
    ...contents,
    { path: "demo/__init__.py", text: "" },
    { path: both`${info}/METADATA`, text: both`Metadata-Version: 2.1\nName: demo\nVersion: ${version}\n` },
    { path: both`${info}/WHEEL`, text: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n" },
  ];
  const rows = sides((side) => files.map(({ path, text }) => recordRow(on(path, side), on(text, side))).join(""));
  return [...files, { path: both`${info}/RECORD`, text: both`${rows}${info}/RECORD,,\n` }];
}

/**
 * @param {string} path
 * @param {string} text
 */
function recordRow(path, text) {
  return `${path},sha256=${createHash("sha256").update(text).digest("base64url")},${Buffer.byteLength(text)}\n`;
}
