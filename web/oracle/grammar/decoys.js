// Files with the same textual edit as a mutation, in a place where it is not code of the same language, or is set aside.
/** @import { Context, File, Text } from "../types.js" */
import { both, mapped } from "../text.js";
import { testPath } from "./aside.js";
import { plain } from "./housing.js";

/**
 * The very same code, in a test that nothing loads.
 * @param {Context} context
 * @param {Text[]} code
 * @returns {File}
 */
export function testDecoy(context, code) {
  return { path: testPath(context), text: plain(context, code).files[0].text };
}

/**
 * @param {Context} context
 * @param {Text} code
 * @param {Text} [neutral] The edit as an expression that other languages accept too.
 * @returns {File}
 */
export function decoy({ random, language, name }, code, neutral) {
  const stem = random.pick(["", "lib/", "demo/"]) + name("a");
  const behind = (/** @type {string} */ mark) => mapped(code, (text) => text.replace(/^/gm, mark));
  const without = (/** @type {RegExp} */ closer) => mapped(code, (text) => text.replace(closer, ""));
  const blockComment = both`/* Example:\n${without(/\*\//g)}\n*/\n`;
  const map = mapped(code, (text) => JSON.stringify({ version: 3, sources: [`${stem}.js`], sourcesContent: [text], names: [], mappings: "AAAA" }));
  /** @type {[string, Text][]} */
  const choices = [
    [".js", blockComment],
    [".js", both`${behind("// ")}\n`],
    [".js", both`exports.help = \`\n${without(/[`$\\]/g)}\n\`;\n`],
    [".py", both`"""Example:\n${without(/"""|\\/g)}\n"""\n`],
    [".py", both`${behind("# ")}\n`],
    [".md", both`# Example\n\n\`\`\`\n${code}\n\`\`\`\n`],
    [".rst", both`${code}\n`],
    [".html", both`<!--\n${code}\n-->\n`],
    [".html", both`<pre>\n${code}\n</pre>\n`],
    [".d.ts", blockComment],
    [".js.map", map],
  ];
  /** @type {[string, Text][]} */
  const typed = neutral ? [
    [".d.ts", both`export declare const options: (${neutral});\n`],
    [".pyi", both`options = (${neutral})\n`],
    [".json", both`${neutral}\n`],
    language === "python" ? [".js", both`out.append(${neutral})\n`] : [".py", both`out.push(${neutral});\n`],
  ] : [];
  const [extension, text] = random.pick(neutral && random.chance(60) ? typed : choices);
  return { path: stem + extension, text };
}
