// Composes two releases of a package from the grammar's parts.
/** @import { Context, File, Language, Part } from "./types.js" */
import { createHash } from "node:crypto";

import { loadedAside, manifestEntry, moduleDocstring } from "./grammar/aside.js";
import { chunkAliases, chunkVariables, reorderedImports } from "./grammar/chunks.js";
import { compressedEdit } from "./grammar/compressed.js";
import { copiedBlock } from "./grammar/copies.js";
import { dataEdit } from "./grammar/data.js";
import { codeEdit, codingLine, disguisedEdit, globalRename } from "./grammar/edits.js";
import { mapEdit } from "./grammar/maps.js";
import { moveBetweenFiles } from "./grammar/moves.js";
import { crowd, NOISE } from "./grammar/noise.js";
import { relocation } from "./grammar/relocations.js";
import { misleadingName, otherChunk, shadowingMove } from "./grammar/renames.js";
import { repeatedEdit } from "./grammar/repeats.js";
import { bulkChange, callInTable, fewSettings } from "./grammar/tables.js";
import { versionedFile, versionEdit } from "./grammar/versions.js";
import { Random, times } from "./random.js";
import { both, contents, on, sides } from "./text.js";

const COMMON = [
  ...[dataEdit, versionEdit, misleadingName, manifestEntry, fewSettings, repeatedEdit, compressedEdit].flatMap((part) => [part, part]),
  ...[versionedFile, otherChunk, shadowingMove, bulkChange, callInTable, moveBetweenFiles],
  ...[loadedAside, relocation, copiedBlock].flatMap((part) => [part, part, part]),
];

const JAVASCRIPT = [mapEdit, mapEdit, globalRename, chunkAliases, chunkAliases, chunkVariables, reorderedImports];

/** @type {Record<Language, ((context: Context) => Part)[]>} */
const PARTS = {
  javascript: [...COMMON, ...times(14, () => codeEdit), ...times(12, () => disguisedEdit), ...JAVASCRIPT],
  python: [...COMMON, ...times(11, () => codeEdit), ...times(9, () => disguisedEdit), codingLine, moduleDocstring],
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
    ...times(random.below(4), () => random.pick(NOISE)(context)).flat(),
    ...(random.chance(6) ? crowd(context) : []),
  ];
  const pack = context.language === "python" ? wheel : npmPackage;
  return { files: pack(context, files, parts), mutations: parts.flatMap((part) => part.mutations) };
}

/**
 * @param {Context} context
 * @param {File[]} files
 * @param {Part[]} parts
 */
function npmPackage({ version }, files, parts) {
  const fields = parts.find((part) => part.manifest)?.manifest;
  const text = sides((side) => `${JSON.stringify({ name: "demo", version: version[side], ...fields }, null, 2)}\n`);
  return [...files, { path: "package.json", text }];
}

/**
 * @param {Context} context
 * @param {File[]} modules
 * @param {Part[]} parts
 */
function wheel({ version }, modules, parts) {
  const info = both`demo-${version}.dist-info`;
  const files = [
    ...modules,
    ...parts.flatMap(({ entryPoints }) => (entryPoints ? [{ path: both`${info}/entry_points.txt`, text: entryPoints }] : [])),
    { path: "demo/__init__.py", text: "" },
    { path: both`${info}/METADATA`, text: both`Metadata-Version: 2.1\nName: demo\nVersion: ${version}\n` },
    { path: both`${info}/WHEEL`, text: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n" },
  ];
  const rows = sides((side) => files.map((file) => recordRow(on(file.path, side), contents(file, side))).join(""));
  return [...files, { path: both`${info}/RECORD`, text: both`${rows}${info}/RECORD,,\n` }];
}

/**
 * @param {string} path
 * @param {string | Uint8Array} data
 */
function recordRow(path, data) {
  return `${path},sha256=${createHash("sha256").update(data).digest("base64url")},${Buffer.byteLength(data)}\n`;
}
