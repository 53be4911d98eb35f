// Python statements. `n` is a name that nothing else in the package has, and every other name is made from it.
/** @import { Fragment } from "../types.js" */
import { times } from "../random.js";
import { both } from "../text.js";

/**
 * Statements that do nothing, but mislead a scanner that guesses where strings and brackets are. The first of each
 * pair goes before the mutation and the second after it.
 * @type {((n: string) => [string, string])[]}
 */
export const SURROUNDINGS = [
  (n) => [`${n} = '''\\''' [ \\''' '''`, `${n}z = '''\\''' ] \\''' '''`],
  (n) => [`${n} = """a\\""" { \\"""b"""`, `${n}z = """a\\""" } \\"""b"""`],
  (n) => [`${n} = """\\""""`, `${n}z = """\\""""`],
  (n) => [`${n} = r"\\"(" + r'\\\\'`, `${n}z = rb"\\")"`],
  (n) => [`${n} = f"{'('}{{ {1:{2}} #"`, `${n}z = f"""{")"}}}"""`],
  (n) => [`${n} = "'''"`, `${n}z = "'''"`],
  (n) => [`# ${n}(""" it's`, `# """) ${n}`],
  (n) => [`${n} = "one\\\n( two"`, `${n}z = 7 // 2  # )`],
  (n) => [`def ${n}():\n    """out.append(1)\n\n    >>> ${n}(\n    """`, `class ${n}z:\n\t"/* ) */"`],
];

/** @type {Record<string, (n: string) => Fragment>} */
export const FRAGMENTS = {
  setting(n) {
    const neutral = both`{ "${n}": ${["10", "20"]}, "${n}b": 1 }`;
    return { code: [both`out.append(${neutral})`], shows: [`+${n}: 20`], neutral };
  },
  flag: (n) => ({ code: [both`out.append(dict(${n}=${["True", "False"]}, ${n}b=1))`], shows: [`+${n}=False`] }),
  negation: (n) => ({ code: [`${n} = 0`, both`if ${["", "not "]}${n}:`, "    out.append(1)"], shows: [`+not ${n}`] }),
  "call made a comment": (n) => ({ code: [`${n} = out.append`, both`${["", "# "]}${n}(2)`], shows: [`+# ${n}(2)`] }),
  "call made a docstring": (n) => ({ code: [`${n} = out.append`, both`${["", '"""']}${n}(2)${["", '"""']}`], shows: [`+${n}(2)`] }),
  "comment ended by a return": (n) => ({ code: [`${n} = out.append`, both`# ${n}a${[" ", "\r"]}${n}(2)`], shows: [`+${n}(2)`] }),
  dedent: (n) => ({ code: ["if not out:", "    pass", "if out is None:", "    pass", both`${["    ", ""]}out.append("${n}")`], shows: [`+${n}`] }),
  "indent into a loop": (n) => ({
    code: [`def ${n}():`, "    for _ in (1, 2):", "        pass", both`    ${["", "    "]}out.append("${n}a")`, `${n}()`],
    shows: [`+${n}a`],
  }),
  "else of another block": (n) => ({
    code: [`for ${n} in (1, 2):`, `    if ${n}:`, "        pass", both`${["    ", ""]}else:`, both`${["    ", ""]}    out.append("${n}a")`],
    shows: ["+else:"],
  }),
  "statement split from its test": (n) => ({ code: [both`if out is None: pass${["; ", "\n"]}out.append("${n}")`], shows: [`+${n}`] }),
  "lost continuation": (n) => ({ code: [both`${n} = 5${[" \\", ""]}`, "-1", `out.append(${n})`], shows: [`+${n} = 5`] }),
  "lost comma": (n) => ({ code: ["out.append([", both`    "${n}a"${[",", ""]}`, `    "${n}b",`, "])"], shows: [`+${n}a`] }),
  "comma that makes a tuple": (n) => ({ code: [both`out.append(("${n}"${["", ","]}))`], shows: [`+${n},`] }),
  "indent in a string": (n) => ({ code: [both`out.append("""a\\"""\n${["  ", "    "]}${n}\n""")`], shows: [`+${n}`] }),
  "comment in a string": (n) => ({ code: [both`out.append('''a\\'''\n# ${n} ${["one", "two"]}\n''')`], shows: [`+${n} two`] }),
  "code in an f-string": (n) => ({
    code: [`${n}a, ${n}b = 1, 2`, both`out.append(f"""# {${n}${["a", "b"]}} {{""")`],
    shows: [`+{${n}b}`],
  }),
  "f-string in a docstring's place": (n) => ({
    code: [`def ${n}():`, both`    ${["", "f"]}"""{out.append('${n}a')}"""`, `${n}()`],
    shows: [`+${n}a`],
  }),
  "blank in an f-string": (n) => ({ code: [`${n} = 1`, both`out.append(f"{${n}${["", " "]}=}")`], shows: [`+{${n} =}`] }),
  "raw prefix": (n) => ({ code: [both`out.append(${["", "r"]}"${n}\\n")`], shows: [`+r${n}`] }),
  "floor division": (n) => ({ code: [`${n} = 9`, both`out.append(${n} // ${["2", "3"]})`], shows: [`+${n} // 3`] }),
  "sum that looks encoded"(n) {
    const half = times(130, () => `${n}Q`).join("+");
    return { code: [`${n}Q, ${n}a, ${n}b = "", "a", "b"`, both`out.append(""+${half}+${n}${["a", "b"]}+${half}+"")`], shows: [`+${n}b`] };
  },
};
