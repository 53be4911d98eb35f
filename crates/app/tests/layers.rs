//! Reads the application's source, and holds that no module names one in its own layer or above.

use std::{fs, path::Path};

use regex::Regex;
use walkdir::WalkDir;

/// From the top down. A module may use only those in the rows below its own.
const LAYERS: &[&[&str]] = &[
    &["main"],
    &["cli"],
    &["http"],
    &["watch"],
    &["service"],
    &["settings"],
    &["store", "report"],
    &["domain"],
    &["address", "typed"],
    &["comparison"],
    &["blocking", "isolation", "policy", "provenance", "secret"],
    &["clock", "error", "metrics", "plural"],
];

fn layer_of(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

/// The words and punctuation of Rust source. Comments and literals are matched too, so that they can be left out.
fn tokens(source: &str) -> Vec<&str> {
    let ignored = r####"//[^\n]*|/\*.*?\*/|b?r###".*?"###|b?r##".*?"##|b?r#".*?"#|b?r"[^"]*"|b?"(?:\\.|[^"\\])*"|b?'(?:\\.[^']*|[^'\\])'"####;
    let pattern = Regex::new(&format!(r"(?s){ignored}|(::|\w+|\S)")).unwrap();
    pattern.captures_iter(source).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

/// Follows the path or `use` tree at the start of `tokens`, from a module `depth` levels below the crate's root. Adds
/// each name that it takes from the root to `names`: `*` for a glob, and `as` for an alias of the root itself.
fn follow<'a>(tokens: &[&'a str], depth: usize, names: &mut Vec<&'a str>) {
    match tokens {
        ["crate", "::" | "as", ..] => follow(&tokens[1..], 0, names),
        ["super", "::" | "as", ..] => follow(&tokens[1..], depth.saturating_sub(1), names),
        ["::", rest @ ..] | ["self", rest @ ..] => follow(rest, depth, names),
        ["{", ..] => {
            let mut nesting = 0;
            for (index, token) in tokens.iter().enumerate() {
                nesting += i32::from(*token == "{") - i32::from(*token == "}");
                if nesting == 0 {
                    break;
                }
                if nesting == 1 && matches!(*token, "{" | ",") {
                    follow(&tokens[index + 1..], depth, names);
                }
            }
        }
        [name, ..] if depth == 0 && !matches!(*name, "}" | ",") => names.push(name),
        _ => {}
    }
}

/// The top-level modules that a file names. Its module is `file_depth` levels below the crate's root.
fn modules_named(source: &str, file_depth: usize) -> Vec<&str> {
    let tokens = tokens(source);
    let mut names = Vec::new();
    // For each brace that is open, whether it is an inline module's, since `super` means something else in there.
    let mut braces = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let before = &tokens[..index];
        match *token {
            "{" => braces.push(matches!(before, [.., "mod", _])),
            "}" => drop(braces.pop()),
            "crate" | "super" | "self" if !before.ends_with(&["::"]) => {
                if matches!(tokens.get(index + 1), Some(&"::" | &"as")) {
                    let inline_depth = braces.iter().filter(|is_module| **is_module).count();
                    follow(&tokens[index..], file_depth + inline_depth, &mut names);
                }
            }
            _ => {}
        }
    }
    names
}

/// `path` is relative to the folder of `main.rs`.
fn violations(path: &str, source: &str) -> Vec<String> {
    let segments: Vec<_> = path.trim_end_matches(".rs").trim_end_matches("/mod").split('/').collect();
    let module = segments[0];
    let Some(layer) = layer_of(module) else { return vec![format!("{module} is in no layer")] };
    let depth = if module == "main" { 0 } else { segments.len() };
    let mut found = Vec::new();
    for name in modules_named(source, depth) {
        if name != module && layer_of(name).is_none_or(|other| other <= layer) {
            found.push(format!("{path} uses {name}"));
        }
    }
    found.dedup();
    found
}

#[test]
fn no_module_uses_one_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("crates/app/src");
    let mut found = Vec::new();
    for entry in WalkDir::new(&root).sort_by_file_name() {
        let file = entry.unwrap().into_path();
        if file.extension().is_some_and(|extension| extension == "rs") {
            let path = file.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
            found.extend(violations(&path, &fs::read_to_string(&file).unwrap()));
        }
    }
    for module in LAYERS.concat() {
        if !root.join(module).is_dir() && !root.join(format!("{module}.rs")).is_file() {
            found.push(format!("{module} is in a layer, but does not exist"));
        }
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn every_way_of_naming_a_higher_module_is_caught() {
    for (path, source, name) in [
        ("store/a.rs", "use crate::watch::Watcher;", "watch"),
        ("store/a.rs", "use crate::{error::{Error, Result}, service::{self, Service}};", "service"),
        ("store/a.rs", "use crate::{clock, {http}};", "http"),
        ("store/a.rs", "fn a() { let quote = '\"'; crate::cli::main(); let text = \"\"; }", "cli"),
        ("store/a.rs", "use super::super::watch;", "watch"),
        ("store/a.rs", "use super::{Store, super::{watch}};", "watch"),
        ("store/a/b.rs", "type A = super::super::super::service::Service;", "service"),
        ("store/mod.rs", "use self::super::service;", "service"),
        ("store/mod.rs", "mod tests { use super::super::watch; }", "watch"),
        ("store/mod.rs", "mod tests {} use super::watch;", "watch"),
        ("clock.rs", "use super::store;", "store"),
        ("store/a.rs", "use crate::report;", "report"),
        ("store/a.rs", "use crate::*;", "*"),
        ("store/a.rs", "use crate as root;", "as"),
    ] {
        assert_eq!(violations(path, source), [format!("{path} uses {name}")], "{source}");
    }
    assert_eq!(violations("stray/mod.rs", ""), ["stray is in no layer"]);
}

#[test]
fn what_only_looks_like_a_higher_module_is_allowed() {
    let source = r#"
        // crate::http
        use super::watch::Row;
        use crate::{domain::{watch, Watch}, store::Pack,};
        pub(crate) const TEXT: &str = "\" crate::cli";
        pub(super) mod tests { use super::super::service; }
    "#;
    assert_eq!(violations("store/a.rs", source), [""; 0]);
}
