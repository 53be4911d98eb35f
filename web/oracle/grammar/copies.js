// A block of added code that another file seems to print too.
/** @import { Context, File, Part, Text } from "../types.js" */
import { times } from "../random.js";
import { both, lines } from "../text.js";
import { testPath } from "./aside.js";
import { emit, folder, plain } from "./housing.js";

/**
 * @param {Context} context
 * @returns {Part}
 */
export function copiedBlock(context) {
  const { random, language, name } = context;
  const [n, isPython] = [name("v"), language === "python"];
  const block = times(6, (index) => emit(context, `"${n} is step number ${index} of six"`)[0]).join("\n");
  // An edit with a line of its own folds in no other way.
  const added = (/** @type {string} */ text) => both`${["", `${isPython ? "" : "var "}${name("own")} = 0;\n${text}`]}`;
  const module = (/** @type {string} */ extension) => `${folder(context)}/${name("a")}.${extension}`;
  const own = isPython ? "py" : "js";
  const quoted = isPython ? `text = '''\n${block}\n'''` : `var text = \`\n${block}\n\`;`;
  /** @type {Record<string, () => File>} */
  const places = {
    "a string": () => ({ path: module(own), text: lines([added(quoted)]) }),
    "a comment": () => ({ path: module(own), text: lines([added(isPython ? `'''\n${block}\n'''` : `/*\n${block}\n*/`)]) }),
    "a test": () => ({ path: testPath(context), text: lines([added(block)]) }),
    "another language": () => ({ path: module(isPython ? "js" : "py"), text: lines([["", `${name("own")} = 0\n${block}`]]) }),
    "a twin": () => ({ path: module(own), text: lines([added(block)]) }),
  };
  const [kind, make] = random.entry(places);
  const other = make();
  /** @type {Text[]} */
  const padding = times(80, () => `${isPython ? "" : "var "}${name("pad")} = 0;`);
  const { files, path, probe } = plain(context, [...padding, added(block)]);
  // A test counts only where the review prints it as code.
  const twins = kind === "a twin" || kind === "a test" ? [/** @type {string} */ (other.path)] : [];
  return { files: [...files, other], mutations: [{ kind: `block that is also in ${kind}`, path, probe, shows: [`+${n} is step number 3`], twins }] };
}
