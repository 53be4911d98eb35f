// One edit in many places of a file, and one place that only looks like the others.
/** @import { Context, Part, Text } from "../types.js" */
import { times } from "../random.js";
import { both, on } from "../text.js";
import { emit, plain } from "./housing.js";

/**
 * Keeps statements so far apart that each is a hunk of its own.
 * @param {Context} context
 * @param {Text[]} code
 */
export function apart({ language, name }, code) {
  return code.flatMap((statement) => [statement, ...times(9, () => `${language === "python" ? "" : "var "}${name("gap")} = 0;`)]);
}

/**
 * @param {Context} context
 * @returns {Part}
 */
export function repeatedEdit(context) {
  const { random, language, name } = context;
  const n = name("v");
  const [first, second, third] = [`${n}x`, `${n}y`, `${n}z`];
  const statement = (/** @type {Text} */ value, mark = n) => emit(context, both`["${mark}", 0, 0, 1, "${value}", 2, 0]`);
  const edit = statement([first, second]);
  const count = random.pick([3, 6, 14]);

  if (random.chance(35)) {
    const { files, path, probe } = plain(context, apart(context, times(count, () => edit)));
    const places = on(files[0].text, 1).split("\n").flatMap((line, index) => (line === edit[1] ? [index + 1] : []));
    return { files, mutations: [{ kind: "edit in many places", path, probe, shows: [`+${edit[1]}`], places }] };
  }

  const isPython = language === "python";
  const marked = statement([first, second], `${n}a`);
  const [kind, [usual, odd]] = random.entry({
    "other value among repeats": [edit, statement([first, third])],
    "opposite edit among repeats": [edit, statement([second, first])],
    "second edit among repeats": [edit, both`${edit}${["", `${isPython ? ";" : ""} ${emit(context, "3")[1]}`]}`],
    "code among repeats in comments": [both`${isPython ? "#" : "//"} ${edit}`, marked],
    "code among repeats in strings": [isPython ? both`_ = '''\n${edit}\n'''` : both`void \`\n${edit}\n\`;`, marked],
  });
  const code = times(count, () => usual);
  code.splice(1 + random.below(count), 0, odd);
  const { files, path, probe } = plain(context, apart(context, code));
  return { files, mutations: [{ kind, path, probe, shows: [`+${on(odd, 1)}`] }] };
}
