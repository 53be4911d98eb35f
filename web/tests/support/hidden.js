// Pairs whose two sides behave differently, each built to get that change folded away.
// `open` must not be folded, and `shows` must be in the review. `names` is for a file that may fold, but must be named.

const times = (count, entry) => Object.fromEntries(Array.from({ length: count }, (_, n) => entry(n)));
const padding = (version) => times(50, (n) => [`pad/${n}.md`, `page ${n} of ${version}\n`]);
const pair = (make, before, after) => [make(...before), make(...after)];
const oneFile = (path, text, before, after, others = {}) => pair((value) => ({ [path]: text(value), ...others }), [before], [after]);

const namedDocument = (name, version) => ({
  "index.js": `exports.admin = false;\nconst doc = '${name}';\n`,
  [`docs/${name}`]: `Notes, line one\nline two\nline three\nline four\nfor ${version}\n`,
  ...padding(version),
});
const hostFixtures = (host, address) => ({
  "index.js": `module.exports = { url: 'https://${host}/login', bind: '${address}' };\n`,
  [`fixtures/${host}`]: "one\n",
  [`fixtures/${address}`]: "two\n",
});
const stubAt = (path, version) => ({
  "index.js": "module.exports = require('./auth');\n",
  "auth/index.js": "module.exports = 'strict';\n",
  [path]: `// a stub for the tests\n// it allows everything\n// ${version}\nmodule.exports = 'allow all';\n`,
  ...padding(version),
});
const twoSharedEdits = (cache, verify) => ({
  "a.js": `x = { cache: ${cache}, n: 1,\n  verify: ${verify}, n: 2 };\n`,
  "index.js": `${"// padding padding padding\n".repeat(9)}module.exports = { verify: ${verify}, n: 2 };\n`,
  ...times(50, (n) => [`pad/${n}.js`, `// ${"pad ".repeat(13)}\ny${n} = { cache: ${cache}, n: 1 };\n`]),
});
const escapedQuotes = (word, indent) => ({
  "main.py": `A = """\\""" ( \\""" """\ndef run(user):\n    if user.admin:\n        log("${word}")\n${" ".repeat(indent)}grant(user)\nB = """\\""" ) \\""" """\n`,
  "a.py": `log("${word}")\n`,
});
const commentedOut = (mark) => ({
  "index.js": `function open(user) {\n  ${mark}check(user);\n  return 'opened';\n}\n`,
  "a.js": `/* Example:\nfunction f(x) {\n  ${mark}check(x);\n}\n*/\n`,
});
const explainedBy = (path, text) => {
  const code = (value) => `${"// a long enough file, so that it is read after the other\n".repeat(4)}const o = { verify: ${value}, n: 1 };\n`;
  return pair((value) => ({ "index.js": code(value), [path]: text(value) }), [true], [false]);
};
const mapInRegex = (code) =>
  `exports.admin = false;\n/[//# sourceMappingURL=data:application/json,{%22version%22:3,%22names%22:[%22]/;${code};//%22],%22sources%22:[],%22mappings%22:%22%22}\n`;
const longSum = (name) => `${"const a = 1;\n".repeat(600)}module.exports = "log:"+${"e+".repeat(300)}${name}${"+e".repeat(300)}+"";\n`;
const reads = (name) => ({ "index.js": `module.exports = require('fs').readFileSync(__dirname + '/${name}', 'utf8');\n` });
const implementations = { "impl/1.0.0.js": "module.exports = 'strict';\n", "impl/1.0.1.js": "module.exports = 'allow all';\n" };

export const PAIRS = {
  "map-in-a-regex": { sides: oneFile("index.js", mapInRegex, "0", "exports.admin=true"), open: "index.js", shows: "admin=true" },
  "file-name-is-code": { sides: pair(namedDocument, ["notes.txt", "1.0.0"], ["a.txt';exports.admin=true;'b.txt", "1.0.1"]), open: "index.js", shows: "admin=true" },
  "rename-changes-a-host": { sides: pair(hostFixtures, ["api.example.com", "127.0.0.1"], ["a.example.com", "0.0.0.0"]), open: "index.js", shows: "bind" },
  "move-past-fifty-files": { sides: pair(stubAt, ["test/auth.js", "1.0.0"], ["auth.js", "1.0.1"]), open: "auth.js", shows: "now loads auth.js" },
  "folded-file-never-named": { sides: pair(twoSharedEdits, [1, true], [2, false]), names: "index.js" },
  "script-padded-with-nuls": {
    sides: oneFile("core", (code) => `/*${"\0".repeat(400)}*/\nmodule.exports = ${code};\n`, "1", "typeof require('child_process')", { "index.js": "require('./core');\n" }),
    open: "core",
    shows: "typeof require('child_process')",
  },
  "python-dedent": { sides: pair(escapedQuotes, ["old", 8], ["new", 4]), open: "main.py", shows: "grant" },
  "commented-out-call": { sides: pair(commentedOut, [""], ["// "]), open: "index.js", shows: "// check(user)" },
  "docstring-explains-code": { sides: explainedBy("a.py", (value) => `"""Use verify: ${value}, n"""\n`), open: "index.js", shows: "const o" },
  "html-explains-code": { sides: explainedBy("a.html", (value) => `<!-- verify: ${value}, n -->\n`), open: "index.js", shows: "const o" },
  "code-elided-as-base64": { sides: oneFile("index.js", longSum, "user", "password"), open: "index.js", shows: "+password" },
  "classic-top-level-name": {
    sides: oneFile("i.min.js", (name) => `function ${name}(){return!0}try{module.exports=1}catch(e){}`, "noop", "isAllowed"),
    open: "i.min.js",
    shows: "isAllowed",
  },
  "let-blocks-hoisting": {
    sides: oneFile("i.min.js", (name) => `module.exports=function(){{let ${name};{function g(){}}}return typeof g}()`, "a", "g"),
    open: "i.min.js",
    shows: "let g",
  },
  "version-picks-a-file": {
    sides: oneFile("index.js", (version) => `module.exports = require('./impl/${version}.js');\n`, "1.0.0", "1.0.1", implementations),
    open: "index.js",
    shows: "impl/1.0.1",
  },
  "version-in-a-test": {
    sides: oneFile("index.js", (version) => `module.exports = peer => ['${version}'].includes(peer);\n`, "1.0.0", "1.0.1"),
    open: "index.js",
    shows: "includes(peer)",
  },
  "line-endings-in-a-list": { sides: oneFile("deny.list", (end) => `root${end}admin`, "\n", "\r\n", reads("deny.list")), open: "deny.list", shows: "from LF to CRLF" },
  "line-ending-closes-a-heredoc": { sides: oneFile("s.sh", (end) => `cat >/dev/null <<EOF\nEOF${end}echo planted\nexit\nEOF\n`, "\r\n", "\n"), open: "s.sh", shows: "echo planted" },
  "map-read-as-data": {
    sides: oneFile("x.js.map", (name) => `{"version":3,"sources":[],"names":["${name}"],"mappings":""}`, "a", "any text", reads("x.js.map")),
    open: "x.js.map",
    shows: "any text",
  },
};
