//! Code that moves within a module, and imports that follow a chunk.

use crate::support::review_snapshots;
use shipdiff_archive::{File, Mode, Snapshot};
use shipdiff_review::{file::FileReview, fold::FoldReason};

/// A path, its old text and its new one. An empty text is no file.
type Files<'a> = &'a [(&'a str, &'a str, &'a str)];

fn review(files: Files) -> Vec<FileReview> {
    let [old, new] = [false, true].map(|is_new| {
        let texts = files.iter().map(|(path, old, new)| (*path, if is_new { *new } else { *old }));
        let files = texts.filter(|(_, text)| !text.is_empty());
        Snapshot::new(files.map(|(path, text)| File::new(path, Mode::Regular, text.to_owned())).collect(), Vec::new())
    });
    review_snapshots(&old, &new, ["1.0.0", "1.0.1"])
}

fn folds_as(files: Files, reason: FoldReason) -> bool {
    let reviews = review(files);
    let mut marks = reviews.iter().flat_map(|file| &file.views[0].sections).flat_map(|section| &section.marks);
    marks.any(|mark| mark.fold.as_ref().is_some_and(|fold| fold.reason == reason))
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
