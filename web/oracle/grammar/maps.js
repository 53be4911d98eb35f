// Text that looks like a link to an inline source map, and that the program can see.
/** @import { Context, Part, Text } from "../types.js" */
import { both } from "../text.js";
import { plain, surrounded } from "./housing.js";
import { base64, inlineLink, sourceMap } from "./source-map.js";

/**
 * Each gives the end of a file, in which `word` changes. `link` holds the word as a map's name.
 * @type {Record<string, (link: Text, word: Text) => Text>}
 */
const PLACES = {
  "map link in a template": (link) => both`out.push(\`\n//# ${link}\n\`);`,
  "map link in a string": (link) => both`out.push('\\\n//# ${link}\\\n');`,
  "map link in a one-line string": (link) => both`out.push('//# ${link}');`,
  "map link that its file reads": (link) => both`out.push(require("fs").readFileSync(__filename, "utf8").split("\\n").at(-2));\n//# ${link}`,
  "code in a map link, after a regex": (_, word) => both`/[//# ${withCode(both`]/;out.push(/${word}/.source);//`)}`,
  "code in a map link, after a comment": (_, word) => both`/*# ${withCode(both`*/out.push(/${word}/.source);/*`)} */`,
  "code in a map link, after a separator": (_, word) => both`//# ${withCode(both`\u2028out.push(/${word}/.source);//`)}`,
};

/** @param {Text} code */
function withCode(code) {
  return inlineLink(sourceMap(code), "percent");
}

/**
 * @param {Context} context
 * @returns {Part}
 */
export function mapEdit(context) {
  const { random, name } = context;
  // Whole groups of three bytes have the same base64 wherever they stand.
  const word = both`${name("word").padEnd(9, "x")}${["old", "new"]}`;
  const [kind, place] = random.entry(PLACES);
  const link = inlineLink(sourceMap(word), random.chance(50) ? "base64" : "percent");
  const { files, path, probe } = plain(context, [...surrounded(context, []), place(link, word)]);
  return { files, mutations: [{ kind, path, probe, shows: [`+${word[1]}`, `+${base64(word[1])}`] }] };
}
