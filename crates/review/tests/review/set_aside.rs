//! What is set aside, what must not be, and the folds of code that is not minified. In each case `@@` is one text in the old
//! package and another in the new.

use crate::support::review_snapshots;
use shipdiff_archive::{File, Mode, Snapshot};
use shipdiff_review::{file::FileReview, fold::FoldReason, set_aside::SetAside, view::ViewKind};

/// The review of the last file.
fn last(files: &[(&str, &str)], values: [&str; 2]) -> FileReview {
    let [old, new] = values.map(|value| {
        let file = |(path, text): &(&str, &str)| File::new(*path, Mode::Regular, text.replace("@@", value));
        Snapshot::new(files.iter().map(file).collect(), Vec::new())
    });
    let reviews = review_snapshots(&old, &new, ["1.0.0", "1.0.1"]);
    reviews.into_iter().find(|file| file.path == files[files.len() - 1].0).unwrap()
}

#[track_caller]
fn is_code(files: &[(&str, &str)], values: [&str; 2]) {
    let file = last(files, values);
    assert_eq!((file.set_aside, file.fold), (None, None), "{files:?} {values:?}");
}

fn printed(file: &FileReview) -> [String; 2] {
    let section = &file.views[0].sections[0];
    [&section.old, &section.new].map(|text| String::from_utf8_lossy(text).into_owned())
}

#[test]
fn comments_docstrings_and_types_are_set_aside() {
    for (path, text, values, class) in [
        ("a.js", "f(a /* @@ */);\n", ["one", "two"], SetAside::Comments),
        ("a.js", "f();\n@@g();\n", ["", "// why\n\n"], SetAside::Comments),
        ("a.py", "def f():\n@@    return 1\n", ["", "    \"\"\"Why.\n    \"\"\"\n"], SetAside::Comments),
        ("a.py", "f(a)  # @@\n", ["one", "two"], SetAside::Comments),
        ("a.ts", "export function f(a: @@) {}\n", ["string", "number"], SetAside::Declarations),
        ("a.ts", "f();\n@@", ["", "export interface A { b: 1 }\n"], SetAside::Declarations),
        ("a.d.ts", "import { A } from './@@';\nexport declare const a: A;\n", ["b", "c"], SetAside::Declarations),
        ("a.pyi", "def f(a: @@) -> None: ...\n", ["int", "str"], SetAside::Declarations),
        ("README.md", "Say @@.\n", ["one", "two"], SetAside::Documents),
    ] {
        assert_eq!(last(&[(path, text)], values).set_aside, Some(class), "{text}");
    }
}

#[test]
fn a_comment_or_a_type_that_changes_what_runs_is_code() {
    for (path, text, values) in [
        ("a.js", "function f() { return /*@@*/ check(); }\n", [" ", "\n"]),
        ("a.js", "function f() { return /*@@*/ check(); }\n", [" ", "\u{2028}"]),
        ("a.js", "@@check();\n", ["", "/*#__PURE__*/ "]),
        ("a.js", "a = b +@@+ c;\n", [" ", "/**/ -"]),
        ("a.js", "@@\ngrant();\n// */\n", ["/*", "//"]),
        ("a.py", "if a:\n    f()\n@@g()\n", ["    ", ""]),
        ("a.py", "if a:\n    f()\n@@\"\"\"one\n\"\"\"; g()\n", ["    ", ""]),
        ("a.py", "\"\"\"@@\"\"\"\nrun(__doc__)\n", ["one", "two"]),
        ("a.py", "# coding: @@\nf()\n", ["utf-8", "latin-1"]),
        ("a.py", "# /// script\n# dependencies = ['@@']\n# ///\n", ["one", "two"]),
        ("a.py", "f(f'{a@@=}')\n", [" ", "  "]),
        ("a.ts", "if (a)\n@@grant();\n", ["", "type A = 1;\n"]),
        ("a.ts", "a = b\n@@(c)\n", ["", "interface A {}\n"]),
        ("a.ts", "class A { @inject() b: @@; }\n", ["Guard", "Open"]),
        ("a.d.ts", "export declare const enum A { B = @@ }\n", ["1", "2"]),
        ("prompts/a.md", "Say @@.\n", ["one", "two"]),
        ("a.d.ts", "require('@@');\n", ["one", "two"]),
        ("README.md", "require('@@');\n", ["one", "two"]),
    ] {
        is_code(&[(path, text)], values);
    }
}

#[test]
fn what_an_entry_point_leads_to_is_code_whatever_it_is_called() {
    let test = ("test/deep/a.js", "run(@@);\n");
    let manifest = ("package.json", r#"{"main": "index.js", "scripts": {"test": "node test/deep/a.js"}}"#);
    assert_eq!(last(&[manifest, ("index.js", "/a/.test(b)"), test], ["1", "2"]).set_aside, Some(SetAside::Tests));
    for loader in [
        ("index.js", "require('./test/deep/a')"),
        ("index.js", "require('./test')"),
        ("index.js", "require('./te' + 'st/deep/a.js')"),
        ("index.js", "require('./test/' + name)"),
        ("index.js", "require('demo/test/deep/a')"),
        ("index.js", "require(join(__dirname, 'test', 'deep', 'a'))"),
        ("index.js", "require(`./test/deep/${name}.js`)"),
        ("a.vue", "<script>import './test/deep/a.js'</script>"),
        ("package.json", r#"{"exports": {"./*": "./*.js"}}"#),
        ("package.json", r#"{"react-native": "./test/deep/a.js"}"#),
        ("package.json", r#"{"main": "test"}"#),
        ("package.json", r#"{"exports": {"./*": "./test/*.js"}}"#),
        ("package.json", r#"{"scripts": {"install": "npm run x", "x": "node test/deep/a"}}"#),
    ] {
        is_code(&[("lib.js", "f()"), loader, ("test/index.js", "require('./deep/a')"), test], ["1", "2"]);
    }
    let module = ("p/tests/a.py", "run(@@)\n");
    for loader in [
        ("p/b.py", "from .tests import a"),
        ("p/b.py", "BACKEND = 'p.tests.a.Thing'"),
        ("p-1.dist-info/entry_points.txt", "[x]\ny = p.tests.a:f\n"),
    ] {
        is_code(&[("p/__init__.py", "f()"), loader, module], ["1", "2"]);
    }
    is_code(&[("index.js", "require('./a.d.ts')"), ("a.d.ts", "import './@@.js';\n")], ["one", "two"]);
    is_code(&[("index.js", "eval(readFileSync('README.md'))"), ("README.md", "Say @@.\n")], ["one", "two"]);
}

#[test]
fn bulk_data_is_set_aside_and_a_setting_is_not() {
    let [old, new] = [0, 100].map(|first| (first..first + 30).map(|n| format!("\"k{n}\": {n},\n")).collect::<String>());
    for (path, text) in [
        ("a.json", "{\n@@\"end\": 0\n}\n"),
        ("a.js", "module.exports = {\n@@\"end\": 0\n};\n"),
        ("a.py", "TABLE = {\n@@\"end\": 0\n}\n"),
    ] {
        assert_eq!(last(&[(path, text)], [&old, &new]).set_aside, Some(SetAside::Data), "{path}");
        is_code(&[(path, text)], [&format!("{old}\"limit\": 1,\n"), &format!("{old}\"limit\": 2,\n")]);
        let [on, off] = if path == "a.py" { ["True", "False"] } else { ["true", "false"] };
        is_code(&[(path, text)], [&format!("{old}\"verify\": {on},\n"), &format!("{new}\"verify\": {off},\n")]);
    }
    is_code(&[("a.js", "module.exports = {\n@@\"end\": f()\n};\n")], [&old, &new]);
    let nested = |table: &str, command: &str| {
        format!("\"run\": \"{command}\",\n\"table\": {{\n{}\"z\": 0}},\n", table.replace("\"k", "  \"k"))
    };
    is_code(&[("a.json", "{\n@@\"end\": 0\n}\n")], [&nested(&old, "one"), &nested(&new, "two")]);
    is_code(&[("lib/package.json", "{\n@@\"end\": 0\n}\n")], [&old, &new]);
}

#[test]
fn what_is_set_aside_never_stands_for_code() {
    let text = "if (@@user) grant();\n";
    let padded = format!("{text}{}", "other();\n".repeat(50));
    is_code(&[("test/a.js", text), ("dist/index.js", &padded)], ["", "!"]);
}

#[test]
fn an_edit_in_many_places_is_shown_once() {
    let text: String = (0..4).map(|n| format!("f{n}();\ncall(a, @@, b);\n")).collect();
    let file = last(&[("a.js", &text)], ["1", "2"]);
    let marks = &file.views[0].sections[0].marks;
    assert_eq!(file.fold, None);
    assert_eq!((marks[0].repeats, marks[0].fold.is_none()), (3, true));
    assert_eq!(marks[1].fold.as_ref().map(|fold| fold.reason), Some(FoldReason::Repeated));
}

#[test]
fn a_bundlers_renaming_folds_and_a_persons_is_named() {
    let text = "const @@ = load();\nuse(@@);\nexports.a = { b: @@ };\n";
    assert_eq!(last(&[("a.js", text)], ["data$wH", "data$ym"]).fold.unwrap().reason, FoldReason::FormattingOnly);
    let by_hand = last(&[("a.mjs", text)], ["data", "table"]);
    assert_eq!((by_hand.fold, by_hand.views[0].kind), (None, ViewKind::Aligned));
    assert_eq!(by_hand.notes, ["`data` is renamed to `table`."]);
    let swapped = "const a$1 = open(), a$2 = shut();\nuse(@@);\nmore(@@);\nlast(@@);\nexport { a$1, a$2 };\n";
    is_code(&[("a.mjs", swapped)], ["a$1", "a$2"]);
    is_code(&[("a.js", "var @@ = 1;\nuse(@@);\nmore(@@);\n")], ["a$1", "a$2"]);
}

#[test]
fn another_minifiers_quotes_and_private_names_fold() {
    let build = |[a, b, used]: [&str; 3], quote: char| {
        format!("export class A{{#{a}={quote}x{quote};#{b}={quote}y{quote};get(){{return this.#{used}}}}}")
    };
    let old = build(["a", "b", "a"], '"');
    assert!(last(&[("a.min.js", "@@")], [&old, &build(["t", "e", "t"], '`')]).fold.is_some());
    is_code(&[("a.min.js", "@@")], [&old, &build(["t", "e", "e"], '`')]);
    is_code(&[("a.min.js", "function f(){@@;return this}f(@@)")], ["'use strict'", "`use strict`"]);
}

#[test]
fn a_shorthand_is_printed_short_where_it_says_the_same() {
    let text = "import{fail}from'm';let done=@@;use({fail});export{done};";
    let [_, new] = printed(&last(&[("a.min.js", text)], ["1", "2"]));
    assert!(
        new.contains("import {fail} from") && new.contains("use({fail})") && new.contains("export {done}"),
        "{new}"
    );
}

#[test]
fn a_class_may_move_only_where_nothing_can_tell() {
    let (class, function) = (
        "class Guard {\n  check(a) {\n    deny(a);\n    log(a);\n  }\n}\n",
        "function make() {\n  return new Guard();\n}\n",
    );
    let around = |statement: &str| {
        let middle = format!("{function}{}{statement}\n", (0..9).map(|n| format!("step{n}();\n")).collect::<String>());
        [format!("{class}{middle}"), format!("{middle}{class}")]
    };
    let [old, new] = around("other();");
    let moved = last(&[("a.cjs", "@@exports.make = make;\n")], [&old, &new]);
    assert_eq!(moved.fold.unwrap().reason, FoldReason::MovedCode);
    assert_eq!(moved.notes, ["`Guard` moved from line 1 to line 14."]);
    let [old, new] = around("try { make().check(); } catch {}");
    is_code(&[("a.cjs", "@@exports.make = make;\n")], [&old, &new]);
    let (check, call) = ("check(a);\ncheck(b);\ncheck(c);\n", "grant(a);\ngrant(b);\ngrant(c);\ngrant(d);\n");
    is_code(&[("a.cjs", "@@")], [&format!("{check}{call}"), &format!("{call}{check}")]);
}

#[test]
fn a_setting_is_code_on_the_very_lines_of_a_table() {
    let [old, new] = [0, 100].map(|first| (first..first + 30).map(|n| format!("{n}, ")).collect::<String>());
    is_code(
        &[("a.js", "@@")],
        ["module.exports = '1';\n", &format!("var pad = [{new}];\nmodule.exports = 'run()';\n")],
    );
    is_code(&[("a.py", "@@")], [&format!("A = 1\nB = [{old}]\n"), &format!("A = 2\nB = [{new}]\n")]);
    let object = |table: &str, command: &str| format!("module.exports = {{ table: [{table}], run: '{command}' }};\n");
    is_code(&[("a.js", "@@")], [&object(&old, "one"), &object(&new, "two")]);
    assert_eq!(last(&[("a.js", "@@")], [&object(&old, "one"), &object(&new, "one")]).set_aside, Some(SetAside::Data));
}

#[test]
fn a_setting_is_compared_by_its_whole_text_and_its_order() {
    let tables = [0, 100].map(|first| (first..first + 30).map(|n| format!("{n}, ")).collect::<String>());
    let packed =
        last(&[("a.js", "module.exports = { a: 1, table: @@ };\n")], [&format!("[{}]", tables[0]), "'packed'"]);
    assert_eq!(packed.set_aside, Some(SetAside::Data));
    let (object, python) =
        ("module.exports = { a: 1, table: [TABLE], @ };\n", "from enum import Enum, Flag\nT = [TABLE]\n@\n");
    for (path, text, settings) in [
        ("a.js", object, ["limit: 1", "limit: -1"]),
        ("a.js", object, ["open: 0", "open: '0'"]),
        ("a.js", object, ["run: 'one'", "run: ['two', 'three']"]),
        ("a.js", object, ["", "open: 1"]),
        ("a.js", object, ["verify: 1", ""]),
        ("a.js", object, ["mode: 1, mode: 2", "mode: 2, mode: 1"]),
        ("a.py", python, ["LIMIT = 1", "LIMIT = -1"]),
        ("a.py", python, ["M = 1\nM = 2", "M = 2\nM = 1"]),
        ("a.py", python, ["class K(Enum):\n    A = 1", "class K(Flag):\n    A = 1"]),
    ] {
        let side = |table: usize, setting: usize| text.replace("TABLE", &tables[table]).replace('@', settings[setting]);
        is_code(&[(path, "@@")], [&side(0, 0), &side(1, 1)]);
        assert_eq!(last(&[(path, "@@")], [&side(0, 0), &side(1, 0)]).set_aside, Some(SetAside::Data));
    }
}

#[test]
fn a_mask_covers_text_and_never_code() {
    let noise = "aB1cD2eF3gH4iJ5kL6";
    let shown = |path: &str, text: &str| {
        let file = last(&[("index.js", "require('./a.env')"), (path, "@@")], ["a\n", &text.replace('@', noise)]);
        let section = &file.views[0].sections[0];
        String::from_utf8_lossy(&section.masked(path).unwrap_or(section.clone()).new).replace(noise, "@")
    };
    let armour =
        |comment: &str, body: &str| format!("{comment} -----BEGIN {} KEY-----\n{body}\n'-----END '\n", "PRIVATE");
    for (path, code) in [
        ("a.js", "x = glpat-@-eval\u{a0}(code);\n"),
        ("a.js", "x = glpat-@-disableEveryCheckNow();\n"),
        ("a.js", "x = glpat-@-limit--;\n"),
        ("a.js", "secretAccessKey = @+@a//; check(user);\n"),
        ("a.js", "npm_@@(user);\n"),
        ("a.js", "require('./glpat-@-other');\n"),
        ("a.js", &armour("//", "@+@+tries++\nnew @")),
        ("a.env", "exports.key=process.env.HOME\n"),
    ] {
        assert_eq!(shown(path, code), code);
    }
    let stars = "*".repeat(noise.len() - 2);
    assert!(shown("a.sh", &armour("#", "@/@/bin/echo a")).contains(&format!("*{stars}x/x{stars}x/bin/echo a")));
    assert!(!shown("a.js", "/* glpat-@a1/ check() /* */\n").contains("*/ check"));
    for (path, text) in
        [("a.js", "x = 'npm_@@';\n"), ("a.py", "# npm_@@\n"), ("a.sh", "T=npm_@@\n"), (".npmrc", "_auth=@/@\n")]
    {
        assert!(!shown(path, text).contains('@'), "{text}");
    }
}

#[test]
fn a_python_table_may_have_types_and_an_enumeration() {
    let [old, new] = [0, 100].map(|first| (first..first + 30).map(|n| format!("({n}, K.A),\n")).collect::<String>());
    let head = "from __future__ import annotations\nfrom enum import IntEnum\nclass K(IntEnum):\n    A = 1\n";
    let table = format!("{head}T: tuple[tuple[int, K], ...] = (\n@@)\n");
    assert_eq!(last(&[("a.py", &table)], [&old, &new]).set_aside, Some(SetAside::Data));
    for (from, to) in
        [("from enum", "from other"), ("tuple[int, K]", "run()"), ("A = 1", "A = exec"), ("(IntEnum)", "(Base)")]
    {
        is_code(&[("a.py", &table.replace(from, to))], [&old, &new]);
    }
}

#[test]
fn a_test_in_a_folder_that_is_loaded_whole_is_code() {
    let command = ("dist/commands/test/run.js", "run(@@);\n");
    for loader in [
        ("package.json", r#"{"cli": {"commands": "./dist/commands"}}"#),
        ("a.js", "for (const name of readdirSync(join(root, 'commands'))) require(name);"),
        ("dist/a.js", "require.context('.', true)"),
    ] {
        is_code(&[("index.js", "f()"), loader, command], ["1", "2"]);
    }
    is_code(
        &[("index.js", "readdirSync(__dirname).map((name) => require(name))"), ("a.test.js", "run(@@)")],
        ["1", "2"],
    );
    let lister = ("a.js", "readdirSync('commands')");
    assert_eq!(last(&[lister, command], ["1", "2"]).set_aside, Some(SetAside::Tests));
    let loader = ("p/__init__.py", "for m in pkgutil.iter_modules(commands.__path__):\n    load(m.name)\n");
    is_code(&[loader, ("p/commands/test_connection.py", "run(@@)\n")], ["1", "2"]);
}

#[test]
fn a_docstring_that_a_decorator_takes_and_a_comment_that_includes_a_file_are_code() {
    let function = |decorator: &str| format!("@{decorator}\ndef add(a):\n    \"\"\"Say @@.\"\"\"\n    return a\n");
    is_code(&[("a.py", &function("server.tool()"))], ["one", "two"]);
    assert_eq!(last(&[("a.py", &function("functools.cache"))], ["one", "two"]).set_aside, Some(SetAside::Comments));
    for comment in ["//= require ./@@", "/*\n *= require_tree ./@@\n */", "// @require ./@@", "// #include \"@@\""] {
        is_code(&[("a.js", &format!("{comment}\nf();\n"))], ["one", "two"]);
    }
}

#[test]
fn a_reprint_has_a_blank_after_each_keyword() {
    let text =
        "export function f(a){if(a)g(@@);for(const b of a)h(b);while(a)a--;try{g()}catch(e){}switch(a){case 1:}}";
    let [_, new] = printed(&last(&[("a.min.js", text)], ["1", "2"]));
    for part in ["if (a) g(2)", "for (const b of a) h(b)", "while (a) a--", "} catch (e) {", "switch (a) {"] {
        assert!(new.contains(part), "no {part} in {new}");
    }
}
