//! Code that moves within a Python module or between files, and imports that follow a chunk.

use shipdiff_archive::{Ecosystem, File, Mode, Snapshot};
use shipdiff_review::{FileReview, FoldReason, Subject, script::InProcess};

/// A path, its old text and its new one. An empty text is no file.
type Files<'a> = &'a [(&'a str, &'a str, &'a str)];

fn review(files: Files) -> Vec<FileReview> {
    let [old, new] = [false, true].map(|is_new| {
        let texts = files.iter().map(|(path, old, new)| (*path, if is_new { *new } else { *old }));
        let files = texts.filter(|(_, text)| !text.is_empty());
        Snapshot::new(files.map(|(path, text)| File::new(path, Mode::Regular, text.to_owned())).collect(), Vec::new())
    });
    let (ecosystem, versions) = (Ecosystem::Npm, ("1.0.0", "1.0.1"));
    let subject = Subject { ecosystem, name: "demo", old: &old, new: &new, versions, default_hosts: &[] };
    shipdiff_review::review(&subject, &shipdiff_diff::changes(&old, &new), &InProcess)
}

fn folds_as(files: Files, reason: FoldReason) -> bool {
    let reviews = review(files);
    let mut marks = reviews.iter().flat_map(|file| &file.views[0].sections).flat_map(|section| &section.marks);
    marks.any(|mark| mark.fold.as_ref().is_some_and(|fold| fold.reason == reason))
}

const OTHER: &str = "class Other:\n    limit = 1\n\n    @property\n    def get(self) -> int:\n        return 2\n";

#[test]
fn a_python_definition_moves_only_among_others_that_run_nothing() {
    let swap = |head: &str, first: &str, second: &str| {
        review(&[("a.py", &format!("{head}{first}\n\n{second}"), &format!("{head}{second}\n\n{first}"))]).remove(0)
    };
    let function = "def check(a, b=None):\n    deny(a)\n    return a\n";
    let moved = swap("import os\n\n", function, OTHER);
    assert_eq!(moved.fold.map(|fold| fold.reason), Some(FoldReason::MovedCode));
    assert_eq!(moved.notes.len(), 1);
    for (head, first, second) in [
        ("", function, "import b\nimport c\nimport d\nimport e\n"),
        ("", &function.replace("None", "make()"), OTHER),
        ("", &function.replace("(a,", "(a: Thing[1],"), OTHER),
        ("", &format!("@register\n{function}"), OTHER),
        ("", function, &OTHER.replace("Other", "Other(Base)")),
        ("", function, &OTHER.replace("Other", "check")),
        ("property = register\n", function, OTHER),
        ("from b import *\n", function, OTHER),
        ("def first(): return next(iter(globals()))\n", function, OTHER),
    ] {
        let file = swap(head, first, second);
        assert!(file.fold.is_none() && file.notes.is_empty(), "{head}{first}{second}");
    }
}

#[test]
fn a_python_function_moves_to_another_file_only_where_its_names_mean_the_same() {
    let moves = |body: &str, [source, target]: [&str; 2], rest: &str, other: &str| {
        let function = format!("def check(a):\n    log(a)\n    return {body}\n");
        let files = [
            ("p/a.py", &*format!("{source}{function}run()\n"), &*format!("{source}{rest}run()\n")),
            ("p/sub/b.py", &format!("{target}x = 1\n"), &format!("{target}x = 1\n{function}")),
            ("p/c.py", other, other),
        ];
        folds_as(&files, FoldReason::MovedCode)
    };
    let back = "from .sub.b import check\n";
    assert!(moves("abs(a)", ["", ""], back, ""));
    assert!(moves("deny(a)", ["from .c import deny\n", "from ..c import deny\n"], back, "deny = 1\n"));
    assert!(moves("abs(a)", ["", ""], "", ""));
    for (body, heads, rest, other) in [
        ("deny(a)", ["from .c import deny\n", "from .c import deny\n"], back, "deny = 1\n"),
        ("abs(a)", ["", "abs = int\n"], back, ""),
        ("LIMIT", ["LIMIT = 1\n", "LIMIT = 1\n"], back, ""),
        ("__name__", ["", ""], back, ""),
        ("abs(a)", ["", "from __future__ import annotations\n"], back, ""),
        ("abs(a)", ["try: check(1)\nexcept NameError: pass\n", ""], back, ""),
        ("abs(a)", ["", "def use(): return check(1)\n"], back, ""),
        ("abs(a)", ["", ""], "", "from . import a\nguard = getattr(a, 'check', print)\n"),
        ("abs(a)", ["", ""], back, "from .sub.b import *\n"),
    ] {
        assert!(!moves(body, heads, rest, other), "{body} {heads:?} {rest} {other}");
    }
}

#[test]
fn a_script_function_moves_to_another_file_with_what_it_uses() {
    let moves = |from: &str, body: &str, target: &str| {
        let helper = "function deny(a) {\n  log(a);\n  throw a;\n}\n";
        let function = format!("function check(a) {{\n  deny(a);\n  return {body};\n}}\n");
        let rest = format!("import {{ join }} from 'path';\nexport const x = [1];\n{}", "run();\n".repeat(20));
        let files = [
            (from, &*format!("{rest}{helper}{function}"), &*format!("import {{ check }} from '../lib/b.mjs';\n{rest}")),
            ("lib/b.mjs", "", &format!("{target}{helper}export {function}")),
        ];
        let target = review(&files).into_iter().find(|file| file.path == "lib/b.mjs").unwrap();
        target.notes.iter().any(|note| note.starts_with("`check` moved") && note.ends_with("and is exported."))
    };
    assert!(moves("lib/a.mjs", "join(a)", "import { join } from 'path';\n"));
    assert!(!moves("lib/a.mjs", "join(a)", "import { join } from 'other';\n"));
    assert!(!moves("lib/a.mjs", "join(a)", "import { resolve as join } from 'path';\n"));
    assert!(!moves("lib/a.mjs", "import.meta.url", ""));
    assert!(!moves("lib/a.mjs", "a", "const log = print;\n"));
    assert!(!moves("test/a.mjs", "a", ""));
    assert!(!moves("lib/a.mjs", "a", "export\n"));
}

const CHECK: &str = "function check(a) {\n  deny(a);\n  return a;\n}\n";

#[test]
fn an_import_stands_for_a_moved_function_only_if_it_gives_that_very_function() {
    let moves = |extension: &str, [source, rest]: [&str; 2], [before, after]: [&str; 2]| {
        let (a, b, other) = (format!("a.{extension}"), format!("b.{extension}"), "run();\n".repeat(9));
        let files = [
            (&*a, &*format!("{other}{source}{CHECK}"), &*format!("{other}{rest}")),
            (&*b, &format!("{before}{other}"), &format!("{other}{after}{CHECK}")),
        ];
        folds_as(&files, FoldReason::MovedCode)
    };
    let (back, forth) = ("import { check } from './b.mjs';\n", "import { check } from './a.mjs';\n");
    let (namesake, forward) = ("export { ok as check };\nconst ok = 1;\n", "export { check } from './c.mjs';\n");
    assert!(moves("mjs", ["", back], ["", "export "]) && moves("mjs", ["export ", ""], [forth, ""]));
    assert!(!moves("mjs", ["", back], [namesake, namesake]));
    assert!(!moves("mjs", [namesake, namesake], [forth, ""]));
    assert!(!moves("mjs", [forward, forward], [forth, ""]));
    let (escaped, exported) = ("typeof \\u0063heck;\n", "exports.check = ok;\n");
    assert!(!moves("mjs", [escaped, escaped], ["", ""]));
    assert!(!moves("cjs", ["", "const { check } = require('./b.cjs');\n"], [exported, exported]));
}

#[test]
fn a_python_function_stays_where_something_could_miss_it_or_find_it() {
    let notes = |kept: &str, back: &str, (path, other): (&str, &str)| {
        let function = "def check(a):\n    log(a)\n    return a\n";
        let files = [
            ("p/a.py", &*format!("{function}{kept}"), &*format!("{kept}{back}")),
            ("p/b.py", "x = 1\n", &format!("x = 1\n{function}")),
            (path, other, other),
        ];
        review(&files).remove(0).notes
    };
    let (run, back, none) = ("run()\n", "from .b import check\n", ("p/c.py", ""));
    assert_eq!(notes(run, back, none), ["`check` moved from line 1 to p/b.py:2."]);
    assert!(notes(run, "", none)[0].ends_with("can no longer be imported from here."));
    for (kept, back, other) in [
        ("try: check(1)\nexcept NameError: pass\n", back, none),
        (run, back, ("p/c.py", "from . import b\ngetattr(b, 'check', print)(1)\n")),
        ("getattr(sys.modules[__name__], name, print)(1)\n", "", none),
        (run, "", ("p-1.dist-info/entry_points.txt", "[x]\ny = p.a:check\n")),
    ] {
        assert!(notes(kept, back, other).is_empty(), "{kept} {other:?}");
    }
}

#[test]
fn an_exported_table_does_not_pass_a_global_that_a_cycle_could_have_set() {
    let moves = |module: &str| {
        let table =
            format!("export const T = {{\n{}}};\n", (0..6).map(|n| format!("  k{n}: 1,\n")).collect::<String>());
        let (head, calls) = (format!("import '{module}';\n"), "hook();\n".repeat(12));
        review(&[("a.mjs", &format!("{head}{table}{calls}"), &format!("{head}{calls}{table}"))])[0].fold.is_some()
    };
    assert!(moves("fs") && !moves("./b.mjs"));
}

fn chunk(exports: &str) -> String {
    format!("{}export {{ {exports} }};\n", (0..9).map(|n| format!("const v{n} = {n};\n")).collect::<String>())
}

#[test]
fn an_import_folds_if_it_follows_a_chunks_new_alias() {
    let follows = |alias: &str| {
        let files = [
            ("chunk-AC65NKOP.mjs", &*chunk("v0 as a, v1 as b"), ""),
            ("chunk-DHIE3QLA.mjs", "", &chunk("v0 as b, v1 as c")),
            (
                "index.mjs",
                "import { a as run } from './chunk-AC65NKOP.mjs';\nrun();\n",
                &format!("import {{ {alias} as run }} from './chunk-DHIE3QLA.mjs';\nrun();\n"),
            ),
        ];
        folds_as(&files, FoldReason::ReferencesOnly)
    };
    assert!(follows("b") && !follows("c"));
}

#[test]
fn a_variable_that_is_named_after_a_chunk_is_renamed_with_it() {
    let user = |hash: &str| {
        let uses: String = (0..6).map(|n| format!("exports.a{n} = _chunk{hash}js.v{n};\n")).collect();
        format!("var _chunk{hash}js = require('./chunk-{hash}.js');\n{uses}")
    };
    let text = "exports.v0 = 1;\n";
    let (old, new) = (user("AC65NKOP"), user("DHIE3QLA"));
    let files = [("chunk-AC65NKOP.js", text, ""), ("chunk-DHIE3QLA.js", "", text), ("index.js", &old, &new)];
    assert!(review(&files).iter().all(|file| file.fold.is_some()));
}
