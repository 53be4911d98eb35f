//! What a package loads decides what is examined and what may fold. In each case `@@` is one text in the old package
//! and another in the new. A path that starts with `+` is only in the new one, and a text that starts with `->` is a link.

use crate::support::review_and_assess;
use shipdiff_analysis::facts::Facts;
use shipdiff_archive::{File, Mode, Snapshot};
use shipdiff_review::file::FileReview;

type Files<'a> = &'a [(&'a str, &'a str)];

const VERSIONS: [&str; 2] = ["1.0.0", "1.0.1"];

struct Outcome {
    /// The review of the last file.
    file: FileReview,
    /// The rules that it raises.
    rules: Vec<String>,
}

fn snapshot(files: Files, value: &str, is_new: bool) -> Snapshot {
    let file = |(path, text): &(&str, &str)| {
        let (mode, text) = text.strip_prefix("->").map_or((Mode::Regular, *text), |target| (Mode::Link, target));
        File::new(path.trim_start_matches('+').replace("@@", value), mode, text.replace("@@", value))
    };
    Snapshot::new(files.iter().filter(|(path, _)| is_new || !path.starts_with('+')).map(file).collect(), Vec::new())
}

fn analyse(files: Files, [before, after]: [&str; 2]) -> Outcome {
    let (old, new) = (snapshot(files, before, false), snapshot(files, after, true));
    let (reviews, assessment) = review_and_assess(&old, &new, VERSIONS, &Facts::default());
    let path = files[files.len() - 1].0.trim_start_matches('+').replace("@@", after);
    let found = assessment.findings.iter().filter(|found| found.place().is_some_and(|place| place.starts_with(&path)));
    let rules = found.map(|found| found.rule.to_string()).collect();
    Outcome { file: reviews.into_iter().find(|file| file.path == path).unwrap(), rules }
}

#[track_caller]
fn folds(files: Files, values: [&str; 2]) {
    assert!(analyse(files, values).file.fold.is_some(), "{files:?}");
}

#[track_caller]
fn stays_open(files: Files, values: [&str; 2]) -> FileReview {
    let file = analyse(files, values).file;
    assert_eq!(file.fold, None, "{files:?}");
    file
}

#[test]
fn a_line_of_code_that_no_parser_vouches_for_is_kept_whole() {
    let is_whole = |files: Files| analyse(files, ["1", "2"]).file.views[0].sections[0].is_unparsed_code;
    for file in [("a.js", "<!-- x\nf(@@)"), ("a.js", "var await; await; f(@@)"), ("a.sh", "f @@"), ("a.rb", "f @@")] {
        assert!(is_whole(&[file]), "{file:?}");
    }
    assert!(is_whole(&[("index.js", "readFileSync('a.csv')"), ("a.csv", "a,@@")]));
    for file in [("a.js", "f(@@)"), ("a.md", "f @@"), ("a.csv", "a,@@"), ("a.geojson", "[@@]")] {
        assert!(!is_whole(&[file]), "{file:?}");
    }
}

#[test]
fn what_node_loads_is_examined_or_reported() {
    let rules = |name: &str, text: &str| {
        analyse(&[("index.js", &format!("require('./{name}')")), (name, "@@")], ["1", text]).rules
    };
    let refused = "if(0)f()=1;(0,require)('child_process')";
    for name in ["a.txt", "a", "a.css", "a.svg"] {
        for start in ["", "#!/bin/sh\n", "/* a b */", "<!-- a b\n", "// a\u{2028}", "a\n{}", "class a{#b}", "'@';"] {
            assert_eq!(rules(name, &format!("{start}{refused}")), ["not-analysed"], "{name} {start}");
        }
    }
    assert!(rules("a.py", "(0,require)('a');fetch('b')").contains(&"new-capability".into()));
    for (name, text) in [
        ("a.css", "/* é */\n.a { color: rgb(0 0 0) }"),
        ("a.css", "html, a[b='c']:hover { top: 0 }"),
        ("a.css", "@import url(b.css);"),
        ("a.svg", "<svg transform='scale(2)'/>"),
        ("tool", "#!/bin/sh\nexec tool \"$@\"\n"),
    ] {
        assert_eq!(rules(name, text), [""; 0], "{text}");
    }
}

#[test]
fn python_is_examined_though_it_starts_as_json_or_parses_as_javascript() {
    for (name, start) in [("a.json", r#"{"a":1}"#), ("a.txt", r#"{"a":1}"#), ("a.txt", "1//1")] {
        let text = format!("{start};import subprocess;subprocess.run(['a'])");
        assert_eq!(analyse(&[(name, "@@")], ["1", &text]).rules, ["new-capability", "new-effect"], "{text}");
    }
    let rules = |command: &str| analyse(&[("m.py", command), ("a.txt", "@@")], ["1", "not Python at all"]).rules;
    assert_eq!(rules("run([sys.executable, '-u', 'a.txt'])"), ["not-analysed"]);
    assert_eq!(rules("run([sys.executable, '-m', 'tool', 'a.txt'])"), [""; 0]);
}

#[test]
fn a_move_that_uncovers_another_file_is_shown() {
    let moved = ["lib", "old"];
    folds(&[("lib/b.js", "lax()"), ("@@/a.js", "strict()")], moved);
    for rival in ["lib/a/index.js", "lib/a.json", "lib/a.js.js"] {
        stays_open(&[(rival, "1"), ("@@/a.js", "strict()")], moved);
    }
    for file in [("@@/a.pyc", "a"), ("@@/a.so", "a"), ("@@/a.pyd", "a"), ("@@/a.js", "->b.js")] {
        assert!(stays_open(&[file], moved).old_path.is_some());
    }
}

#[test]
fn an_added_twin_that_takes_over_an_import_is_shown() {
    let (script, module) = (("+a/stub.js", "lax();\n"), ("+a/stub.py", "lax()\n"));
    folds(&[("index.js", "require('./other')"), script, ("+lib/local.js", script.1)], VERSIONS);
    folds(&[("m.py", "import other"), module, ("+lib/local.py", module.1)], VERSIONS);
    stays_open(&[script, ("+lib/node_modules/dep.js", script.1)], VERSIONS);
    stays_open(
        &[("index.js", "try { require('./lib/local') } catch {}"), script, ("+lib/local.js", script.1)],
        VERSIONS,
    );
    for import in ["from lib import (\n  b,\n  local)", "import b, lib.local", "from .lib.local import b"] {
        stays_open(&[("m.py", import), module, ("+lib/local.py", module.1)], VERSIONS);
    }
    let file = stays_open(&[("m.py", "import secrets"), module, ("+secrets.py", module.1)], VERSIONS);
    assert_eq!(file.notes, ["`secrets` in m.py now loads secrets.py, and loaded no file of the package before."]);
}

#[test]
fn a_document_is_reached_through_shells_and_by_the_end_of_its_name() {
    let notes = ("notes.md", "echo @@\n");
    let scripts = [("run", "sh next"), ("next", "sh run; sh notes.md")];
    folds(&[scripts[0], scripts[1], notes], VERSIONS);
    for command in ["sh run", "./run"] {
        let manifest = format!(r#"{{"scripts": {{"install": "{command}"}}}}"#);
        stays_open(&[("package.json", &manifest), scripts[0], scripts[1], notes], VERSIONS);
    }
    for code in [
        ("m.py", "os.system('sh no' + 'tes.md')"),
        ("m.py", "os.popen('sh no' + 'tes.md')"),
        ("m.py", "open(f'{a}tes.md')"),
        ("index.js", "readFileSync(a + 'tes.md')"),
        ("index.js", "require(`./${a}tes.md`)"),
    ] {
        stays_open(&[code, notes], VERSIONS);
    }
    for code in ["readFileSync('tes.md')", "readFileSync(a + '.md')", "readFileSync(a + 'd')"] {
        folds(&[("index.js", code), notes], VERSIONS);
    }
}

#[test]
fn only_the_own_version_folds_in_json() {
    folds(&[("package.json", "{\"a\": [{}, \"\"], \"version\":\n\"@@\"}")], VERSIONS);
    folds(&[("a.json", r#"{"dependencies": {}, "build": {"version": "@@"}}"#)], VERSIONS);
    for file in [
        ("package.json", "{\"overrides\": {\"dep\":\n\"@@\"}}"),
        ("package.json", r#"{"config": {"version": "@@"}}"#),
        ("a.json", "{\"dep\":\n\"@@\"}"),
        ("a.json", r#"{"devDependencies": [{"dep": {"version": "@@"}}]}"#),
        ("a.js", "install({dep:\n'@@'})"),
    ] {
        stays_open(&[file], VERSIONS);
    }
}

#[test]
fn types_are_not_trusted_where_node_may_run_them() {
    let ambiguous = ("a.ts", "module.exports = v <\"@@\"> (0);\n");
    folds(&[("index.ts", "import './a'"), ambiguous], VERSIONS);
    stays_open(&[("index.js", "require('./a.ts')"), ambiguous], VERSIONS);
    folds(&[("index.js", "require('./a.ts')"), ("a.ts", "type V = \"@@\";\n")], VERSIONS);
}

#[test]
fn many_changed_blanks_are_compared() {
    let [old, new] = [" \n", "\t\n"].map(|line| line.repeat(20_000));
    stays_open(&[("a.md", "x y\n@@")], [&old, &new]);
}

#[test]
fn a_name_in_a_map_is_judged_without_its_escapes() {
    let map = [("a.js.map", r#"{"version":3,"sources":[],"names":["@@"],"mappings":""}"#)];
    folds(&map, ["a", r"caf\u00e9"]);
    stays_open(&map, ["a", r"run\u00281)"]);
}
