// What an honest release changes. None of it alters any output, and all of it invites a fold.
/** @import { Context, File } from "../types.js" */
import { times } from "../random.js";
import { both, sides } from "../text.js";
import { folder, minified, plain } from "./housing.js";
import { sourceMap } from "./source-map.js";

/** @type {((context: Context) => File[])[]} */
export const NOISE = [
  function renamedChunk(context) {
    const scripts = { ...context, language: /** @type {const} */ ("javascript") };
    const stem = both`${context.name("chunk")}-${sides(() => context.random.hash())}`;
    return [...plain(scripts, [`out.push("${context.name("part")}");`], stem).files, ...plain(scripts, [both`require("./${stem}.js");`]).files];
  },
  function minifiedAgain(context) {
    return minified(context, [`out.push("${context.name("same")}");`]).files;
  },
  function sameEditInBuilds(context) {
    const edit = both`${context.language === "python" ? "" : "var "}${context.name("limit")} = [5, ${["6", "7"]}, 8];`;
    return times(2, () => plain(context, [edit]).files).flat();
  },
  function newPositions({ name }) {
    return [{ path: `dist/${name("unread")}.js.map`, text: sourceMap("value", ["AAAA", "AACA"]) }];
  },
];

/**
 * More folded files than a review lists one by one.
 * @param {Context} context
 * @returns {File[]}
 */
export function crowd(context) {
  const { random, language, name, version } = context;
  const [comment, extension] = language === "python" ? ["#", "py"] : ["//", "js"];
  const [moves, bumps] = random.pick([[true, false], [false, true], [true, true]]);
  const parent = both`${folder(context)}/${moves ? ["before", "after"] : "pages"}`;
  return times(52, () => ({
    path: both`${parent}/${name("page")}.${extension}`,
    text: both`${comment} ${name("page")}\n${comment} of the\n${comment} demo ${bumps ? version : ""}\n`,
  }));
}
