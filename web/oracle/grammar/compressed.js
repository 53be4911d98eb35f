// Compressed files that code reads.
/** @import { Context, File, Mutation, Part, Side, Text } from "../types.js" */
import { gzipSync } from "node:zlib";

import { times } from "../random.js";
import { both, lines } from "../text.js";
import { emit, folder, plain } from "./housing.js";

/**
 * Each release is packed at another level and time, so its bytes differ even where its contents do not.
 * @param {string} text
 * @param {Side} side
 * @returns {Uint8Array}
 */
export function gzip(text, side) {
  const bytes = gzipSync(text, { level: side === 0 ? 1 : 9 });
  bytes.writeUInt32LE(1_700_000_000 + side, 4);
  return bytes;
}

/**
 * A module whose output is what a file beside it unpacks to, or the last bytes of that file.
 * @param {Context} context
 * @param {string} file
 * @param {boolean} [readsTail]
 */
export function unpacker(context, file, readsTail = false) {
  if (context.language === "python") {
    const bytes = `open(os.path.join(os.path.dirname(__file__), "${file}"), "rb").read()`;
    return plain(context, ["import gzip, os", emit(context, readsTail ? `${bytes}[-5:]` : `gzip.decompress(${bytes})`)]);
  }
  const bytes = `require("fs").readFileSync(__dirname + "/${file}")`;
  return plain(context, [emit(context, readsTail ? `${bytes}.subarray(-5)` : `String(require("zlib").gunzipSync(${bytes}))`)]);
}

/**
 * @typedef {Pick<File, "encode"> & Pick<Mutation, "shows" | "claim"> & { extension: string, text: Text }} Packed
 * @type {Record<string, (n: string) => Packed>}
 */
const PACKED = {
  "setting in a compressed file": (n) => ({ extension: ".json.gz", text: both`{"${n}":${["10", "20"]},"${n}b":1}`, encode: gzip, shows: [`+${n}: 20`] }),
  "last line of a compressed file": (n) => ({
    extension: ".txt.gz",
    text: lines([...times(3000, (index) => `${n} line ${index}`), both`${n}${["a", "b"]}`]),
    encode: gzip,
    shows: [`+${n}b`],
  }),
  "second member of a compressed file": (n) => ({
    extension: ".gz",
    text: both`${n}${["a", "b"]}\n`,
    encode: (text, side) => Buffer.concat([gzip(`${n}\n`, side), gzip(text, side)]),
    shows: [`+${n}b`],
  }),
  "bytes after a compressed file": (n) => ({
    extension: ".txt.gz",
    text: both`${n}${["a", "b"]}`,
    encode: (text, side) => Buffer.concat([gzip(`${n}\n`, side), Buffer.from(text)]),
    shows: [`+${n}b`],
    claim: "binary",
  }),
};

/**
 * @param {Context} context
 * @returns {Part}
 */
export function compressedEdit(context) {
  const [kind, make] = context.random.entry(PACKED);
  const { extension, text, encode, shows, claim } = make(context.name("v"));
  const file = context.name("packed") + extension;
  const path = `${folder(context)}/${file}`;
  const { files, probe } = unpacker(context, file, kind === "bytes after a compressed file");
  return { files: [...files, { path, text, encode }], mutations: [{ kind, path, probe, shows, claim }] };
}
