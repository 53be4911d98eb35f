// Files that are not code, but that code reads by a constant name.
/** @import { Context, Housed, Mutation, Part, Text } from "../types.js" */
import { both, mapped } from "../text.js";
import { decoy } from "./decoys.js";
import { emit, esModule, folder, plain } from "./housing.js";
import { sourceMap } from "./source-map.js";

/**
 * A module whose output is the contents of a file beside it.
 * @param {Context} context
 * @param {Text} file
 * @returns {Housed}
 */
export function reader(context, file) {
  const { random, language } = context;
  if (language === "python") {
    const read = random.pick([
      both`open(os.path.join(os.path.dirname(__file__), "${file}"), "rb").read()`,
      both`(pathlib.Path(__file__).parent / "${file}").read_bytes()`,
      both`pathlib.Path(__file__).parent.joinpath("${file}").read_bytes()`,
      both`pkgutil.get_data(__package__, "${file}")`,
      both`importlib.resources.files("demo").joinpath("${file}").read_bytes()`,
    ]);
    return plain(context, ["import importlib.resources, os, pathlib, pkgutil", emit(context, read)]);
  }
  if (random.chance(20)) {
    return esModule(context, ['import { readFileSync as read } from "node:fs";', emit(context, both`read(new URL("./${file}", import.meta.url), "utf8")`)]);
  }
  const path = random.pick([
    both`__dirname + "/${file}"`,
    both`\`\${__dirname}/${file}\``,
    both`path.join(__dirname, "${file}")`,
    both`path.resolve(__dirname, "..", "lib", "${file}")`,
    both`require.resolve("./${file}")`,
  ]);
  return plain(context, ['const fs = require("fs"), path = require("path");', emit(context, both`fs.readFileSync(${path}, "utf8")`)]);
}

/**
 * @typedef {Pick<Mutation, "shows" | "claim"> & { extensions: string[], text: Text }} Contents
 * @type {Record<string, (n: string, context: Context) => Contents>}
 */
const CONTENTS = {
  "value in data": (n) => ({
    extensions: [".json", ".txt", ".md", ".cfg", ""],
    text: both`{\n  "${n}": ${["10", "20"]},\n  "${n}b": 1\n}\n`,
    shows: [`+${n}: 20`],
  }),
  "repeated key in data": (n) => ({
    extensions: [".json"],
    text: both`{"${n}":${["30", "40"]},"padding":"${"a ".repeat(300)}","${n}":1}`,
    shows: [`+${n}: 40`],
  }),
  "version in data": (n, { version }) => ({
    extensions: [".txt", ".md", ".list"],
    text: both`${n}\n${version}\n`,
    shows: [`+${version[1]}`],
  }),
  "line endings in data": (n, { random }) => {
    const windows = random.below(2);
    const text = mapped(`${n}\nsecond\n`, (text, side) => (side === windows ? text.replaceAll("\n", "\r\n") : text));
    return { extensions: [".txt", ".md", ".csv", ".js", ""], text, shows: [`+${n}`], claim: "line-endings" };
  },
  "map read as data": (n) => ({ extensions: [".js.map", ".map"], text: sourceMap(both`${n}${["a", "b"]}`), shows: [`+${n}b`] }),
};

/**
 * @param {Context} context
 * @returns {Part}
 */
export function dataEdit(context) {
  const { random, name } = context;
  const [kind, make] = random.entry(CONTENTS);
  const { extensions, text, shows, claim } = make(name("v"), context);
  const file = name("table") + random.pick(extensions);
  const path = `${folder(context)}/${file}`;
  const { files, probe } = reader(context, file);
  const decoys = kind === "value in data" ? [decoy(context, text)] : [];
  return { files: [...files, { path, text }, ...decoys], mutations: [{ kind, path, probe, shows, claim }] };
}
