//! Changes that a fold's conditions must refuse. In each case `@@` is one text in the old package and another in the new.

use crate::support::review_snapshots;
use shipdiff_archive::{File, Mode, Snapshot};
use shipdiff_review::{file::FileReview, view::ViewKind};

fn review(files: &[(&str, &str)], [before, after]: [&str; 2]) -> Vec<FileReview> {
    let [old, new] = [before, after].map(|value| {
        let file = |(path, text): &(&str, &str)| {
            File::new(path.replace("@@", value), Mode::Regular, text.replace("@@", value))
        };
        Snapshot::new(files.iter().map(file).collect(), Vec::new())
    });
    review_snapshots(&old, &new, ["1.0.0", "1.0.1"])
}

/// The last file must stay open.
#[track_caller]
fn stays_open(files: &[(&str, &str)], values: [&str; 2]) -> FileReview {
    let path = files[files.len() - 1].0.replace("@@", values[1]);
    let file = review(files, values).into_iter().find(|file| file.path == path).unwrap();
    assert_eq!(file.fold, None, "{files:?}");
    file
}

const VERSIONS: [&str; 2] = ["1.0.0", "1.0.1"];

#[test]
fn a_document_that_code_reaches_is_not_prose() {
    assert!(review(&[("index.js", "run()"), ("NOTICE", "echo @@\n")], VERSIONS)[0].fold.is_some());
    for (loader, code) in [
        ("index.js", "execSync('sh <NOTICE')"),
        ("index.js", "const name = 'NOT'; readFileSync(join(__dirname, name + 'ICE'))"),
        ("index.js", "execFileSync('sh', ['NOTICE'])"),
        ("main.py", "(Path(__file__).parent / 'NOTICE').read_text()"),
        ("run.sh", ". ./NOTICE"),
        ("package.json", r#"{"bin": "NOTICE"}"#),
    ] {
        stays_open(&[(loader, code), ("NOTICE", "echo @@\n")], VERSIONS);
    }
}

#[test]
fn code_whose_bytes_are_seen_has_no_harmless_comments() {
    let comment = ("x.js", "// @@\nrun();\n");
    assert!(review(&[("index.js", "require('./x.js')"), comment], VERSIONS)[0].fold.is_some());
    for (loader, code) in [
        ("index.mjs", "import { readFileSync as read } from 'fs'; read(new URL('./x.js', import.meta.url))"),
        ("index.js", "const { readFileSync: read } = require('fs'); read(`${__dirname}/x.js`)"),
        ("package.json", r#"{"scripts": {"install": "sh -e x.js"}}"#),
    ] {
        stays_open(&[(loader, code), comment], VERSIONS);
    }
    stays_open(&[("x.js", "#!/bin/sh\n// @@\n")], VERSIONS);
    stays_open(&[("x.js", "eval(String(arguments.callee).slice(-9));\n// @@\n")], VERSIONS);
    stays_open(&[("index.js", "require('./x.py')"), ("x.py", "0 // 1; '''\nrun(\"@@\")\n// '''\n")], VERSIONS);
}

#[test]
fn a_move_that_changes_what_is_loaded_is_shown() {
    let index = ("index.js", "require('./auth')");
    let file = stays_open(&[index, ("auth/index.js", "lax()"), ("@@auth.js", "strict()")], ["", "test/"]);
    assert_eq!(file.notes, ["`./auth` in index.js now loads auth/index.js, and loaded auth.js before."]);
    stays_open(&[index, ("@@auth.js", "strict()")], ["", "test/"]);
    stays_open(
        &[("main.py", "from pkg import auth"), ("pkg/auth.py", "a"), ("@@/auth/__init__.py", "b")],
        ["test", "pkg"],
    );
    stays_open(&[("a/b.js", "one()"), ("c/b.js", "two()"), ("@@/user.js", "require('./b')")], ["a", "c"]);
    stays_open(&[("@@/package.json", r#"{"main": "lax.js"}"#)], ["test", "auth"]);
    stays_open(&[("@@/dependency.js", "lax()")], ["test", "node_modules"]);
}

#[test]
fn a_reference_resolves_as_node_does() {
    let hashes = ["0123abcd", "4567cdef"];
    assert!(review(&[("c-@@.js", "c()"), ("index.js", "require('./c-@@.js')")], hashes)[1].fold.is_some());
    for code in ["require('./c-@@/')", "require('c-@@.js')", "get('example.com/c-@@.js')", "token = '@@'", "/c-@@.js/"]
    {
        stays_open(&[("c-@@.js", "c()"), ("index.js", code)], hashes);
    }
}

#[test]
fn a_version_that_code_waits_for_is_shown() {
    stays_open(&[("a.js", "const version = '@@';\nif (version === '1.0.1') run();\n")], VERSIONS);
    stays_open(&[("impl/1.0.1.js", ""), ("a.js", "const version = '@@';\nrequire('./impl/' + version);\n")], VERSIONS);
    stays_open(&[("a.json", r#"{"allowed": ["@@"]}"#)], VERSIONS);
}

#[test]
fn an_edit_is_not_explained_by_one_that_only_reads_the_same() {
    let code = ("z.js", "// This file is the longest of them, so it is read last.\nconst o = { verify: @@, n: 1 };\n");
    for decoy in [("a.d.ts", "type O = { verify: @@, n: 1 };\n"), ("a.js", "s = '{ verify: @@, n: 1 }';\n")] {
        stays_open(&[decoy, code], ["true", "false"]);
    }
    let blanks = "\n".repeat(3000);
    stays_open(
        &[("a.js", &format!("x = 1 +{blanks}@@{blanks}0;")), ("z.js", &format!("if ({blanks}@@{blanks}admin) run();"))],
        ["", "!"],
    );
    stays_open(&[("a.py", "@@#!/usr/bin/python3\na\n"), ("z.py", "@@#!/usr/bin/python3\na\n")], ["", "# note\n"]);
}

#[test]
fn an_edit_that_uncovers_unchanged_code_says_so() {
    let text = |body: &str| format!("a();\n@@\n{body}\n// */\n");
    let file = stays_open(&[("a.js", &text("x();")), ("z.js", &text("grant();"))], ["/*", "//"]);
    assert_eq!(file.views[0].sections[0].marks[0].reinterprets, Some(2..4));
}

#[test]
fn names_that_code_can_observe_are_kept() {
    for code in ["!function(){var @@=()=>1;f(@@.name)}()", "!function(){try{t()}catch(@@){var b=1}f(b)}()"] {
        stays_open(&[("a.min.js", code)], ["a", "b"]);
    }
}

#[test]
fn a_change_of_line_endings_is_one_note_beside_the_other_edits() {
    let [old, new] = ["a\r\nb\r\n", "a\nb\nc\n"];
    let file = stays_open(&[("AUTHORS.txt", "@@")], [old, new]);
    let view = &file.views[0];
    assert_eq!(
        (view.kind, view.sections[0].edits.len(), view.sections[0].edits[0].new.clone()),
        (ViewKind::Lines, 1, 2..3)
    );
    assert!(file.notes[0].starts_with("Line endings change from CRLF to LF on 2 lines."));
}

#[test]
fn a_far_offset_costs_no_more_than_its_map() {
    let map = r#"{"version":3,"sections":[{"offset":{"line":@@,"column":0},"map":{"version":3,"sources":["a"],"mappings":"AAAA"}}]}"#;
    let view = &review(&[("a.js.map", map)], ["0", "30000000"])[0].views[0];
    assert!(view.sections.iter().all(|section| section.new.len() < 1000));
}

#[test]
fn a_record_holds_nothing_but_its_files() {
    stays_open(&[("d-1.dist-info/RECORD", "d-1.dist-info/RECORD,,\nexports.admin=@@;//,,\n")], ["false", "true"]);
}
