//! What tests are called, and the names by which a file could lead to one.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::bytes::Regex;
use serde_json::Value;
use shipdiff_archive::{File, Mode};
use shipdiff_diff::extension;

use super::{
    Facts,
    code::is_json,
    graph::{entry_points, is_shell_name},
    targets::file_name,
};
use crate::patterns::compile;
use crate::{
    manifest::parse_json,
    program::{
        Detail, Dialect,
        references::{Loader, Reference, Use, command_words},
    },
    syntax::is_document_name,
};

const FOLDERS: &str = "tests?|__tests__|specs?|e2e|examples?|bench|benchmarks?|test-d|__snapshots__";
const FILES: &str = r"tst|conftest|test_\w+|\w+_test";
pub(super) static LAYOUT: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"\.(test|spec|test-d|tst|bench)\.[cm]?[jt]sx?$|^test\.[cm]?js$|(^|/)(conftest\.py|tests\.py|test_\w+\.py|\w+_test\.py)$";
    compile(&format!("(^|/)({FOLDERS})/|{names}"))
});
/// Code is parsed if it could spell such a path, or put one together.
pub(super) static MAY_NAME_A_TEST: LazyLock<Regex> = LazyLock::new(|| {
    let words = format!("({FOLDERS}|{FILES})");
    compile(&format!(
        r#"(?i)["'`/\\ ]{words}["'`/\\.]|\.{words}["'`.: ]|import[\s(\\][\w\s.,()\\]*\b{words}\b|from\s+{words}\b"#
    ))
});
/// A folder of tests within a path that is put together or listed. All that is in it counts.
static BUILDS_A_PATH: LazyLock<Regex> = LazyLock::new(|| {
    let calls =
        r"join\w*|resolve|require|import\w*|__import__|readdir\w*|Path|glob\w*|listdir|scandir|walk\w*|iter_modules";
    compile(&format!(r#"(?:\b(?:{calls})\s*\([^\n;]*?["'`/.]|/ ["'])({FOLDERS})["'`/.]"#))
});
/// A string that may name a Python module, as a lazy import, a setting, an entry point and `__all__` do.
static DOTTED_NAME: LazyLock<Regex> =
    LazyLock::new(|| compile(&format!(r#"["' =]((?:\w*\.)*(?:{FOLDERS}|{FILES})(?:\.\w+)*)[:"']"#)));

/// A means to load all that a folder holds.
static LOADS_A_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"iter_modules|walk_packages|require\.context|import\.meta\.glob|(?i:autoload|require[-_]?(all|dir))")
});
static LISTS_A_FOLDER: LazyLock<Regex> =
    LazyLock::new(|| compile(r"\b((read|open|list|scan|iter)dir|[ir]?glob|walk)(Sync)?\s*\("));
static LOADS_A_COMPUTED_NAME: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"import_module|__import__|spec_from_file|run_path|run_module|\b(require|import)\(\s*([^'"\s]|['"][^'"\n]*['"]\s*\+)"#,
    )
});
static QUOTED_WORD: LazyLock<Regex> = LazyLock::new(|| compile(r#"["'`/.]([\w-]+)|([\w-]+)\.__(?:path|file)__"#));

const INSTALL_HOOKS: [&str; 4] = ["preinstall", "install", "postinstall", "prepare"];
/// Any other field of a manifest may be some loader's entry point.
const IDLE_FIELDS: [&str; 19] = [
    "scripts",
    "files",
    "directories",
    "exports",
    "imports",
    "repository",
    "homepage",
    "bugs",
    "description",
    "jest",
    "ava",
    "tap",
    "mocha",
    "nyc",
    "c8",
    "xo",
    "standard",
    "eslintConfig",
    "tsd",
];
/// They name Python modules that an installer or the interpreter loads.
const PYTHON_MANIFESTS: [&str; 3] = ["entry_points.txt", "pyproject.toml", "setup.cfg"];
/// We have no parser for these, so any path in one counts.
const UNPARSED_LOADERS: [&str; 11] = ["vue", "svelte", "astro", "mdx", "c", "cc", "cpp", "h", "hpp", "rs", "json"];

pub(crate) fn is_laid_out_as_a_test(path: &str) -> bool {
    LAYOUT.is_match(path.as_bytes())
}

/// Generated pages and data repeat the same few words millions of times. A pattern is kept each time, since they are counted.
fn distinct<'a>(words: impl Iterator<Item = (&'a str, Use)>) -> Vec<Reference> {
    let mut seen = HashSet::default();
    let first = words.filter(|word| seen.insert(*word) || word.0.contains('*'));
    first.map(|(name, how)| Reference { name: name.to_owned(), how }).collect()
}

fn words(text: &str) -> Vec<Reference> {
    distinct(command_words(text))
}

fn paths(text: &str) -> Vec<Reference> {
    distinct(command_words(text).filter(|(name, _)| name.contains('/')))
}

fn modules(text: &str) -> Vec<Reference> {
    let names = text.split(|c: char| !c.is_alphanumeric() && !"._".contains(c)).filter(|name| !name.is_empty());
    distinct(names.map(|name| (name, Use::Imports)))
}

/// The names by which a file could lead to another, and whose rules they follow.
pub(super) fn names_in(file: &File, facts: &Facts) -> (Loader, Vec<Reference>) {
    let (name, text) = (file_name(&file.path), || String::from_utf8_lossy(&file.contents));
    let dialect = Dialect::of(file);
    if file.mode == Mode::Link || (dialect.is_none() && (is_shell_name(name) || file.contents.starts_with(b"#!"))) {
        return (Loader::Node, words(&text()));
    } else if name == "package.json" {
        return (Loader::Node, in_manifest(&parse_json(&file.contents).unwrap_or_default()));
    } else if PYTHON_MANIFESTS.contains(&name) || extension(name) == "pth" {
        return (Loader::Python, modules(&text()));
    }
    let is_test = is_laid_out_as_a_test(&file.path);
    if dialect.is_none() && !is_test && !MAY_NAME_A_TEST.is_match(&file.contents) {
        return (Loader::Node, Vec::new());
    } else if dialect.is_none() && UNPARSED_LOADERS.contains(&extension(name)) && !name.contains("config") {
        return (Loader::Node, paths(&text()));
    } else if dialect.is_none() && is_json(&file.contents) {
        return (Loader::Node, Vec::new());
    }
    match facts.code(file, Detail::default()) {
        Ok(Some(code)) => {
            let loader = code.dialect.loader();
            (loader, code.program.references.iter().cloned().chain(partial_names(&code.text, loader)).collect())
        }
        Ok(None) if !extension(name).is_empty() || is_document_name(name) => (Loader::Node, Vec::new()),
        _ if dialect.is_some_and(Dialect::is_python) => (Loader::Python, modules(&text())),
        _ => (Loader::Node, words(&text())),
    }
}

/// The names, in lower case, of the folders that a file may have loaded with all that they hold.
pub(super) fn folders_in(file: &File) -> Vec<String> {
    let text = &file.contents[..];
    if file_name(&file.path) == "package.json" {
        return folders_in_manifest(&parse_json(text).unwrap_or_default());
    }
    let loads_all =
        || LOADS_A_FOLDER.is_match(text) || (LISTS_A_FOLDER.is_match(text) && LOADS_A_COMPUTED_NAME.is_match(text));
    if Dialect::of(file).is_none_or(Dialect::is_declarations) || !loads_all() {
        return Vec::new();
    }
    let words = QUOTED_WORD.captures_iter(text).filter_map(|found| found.get(1).or(found.get(2)));
    let own_folder = file.path.rsplit('/').nth(1).unwrap_or_default().to_lowercase();
    words.map(|word| String::from_utf8_lossy(word.as_bytes()).to_lowercase()).chain([own_folder]).collect()
}

/// A tool's own field, such as `"cli": {"commands": "./dist/commands"}`, may name a folder to load.
fn folders_in_manifest(json: &Value) -> Vec<String> {
    let is_idle = |key: &str| {
        IDLE_FIELDS.contains(&key)
            || matches!(key, "name" | "keywords" | "main" | "types" | "typings" | "typesVersions")
    };
    let fields = json.as_object().into_iter().flatten().filter(|(key, _)| !is_idle(key));
    let (mut pending, mut folders): (Vec<&Value>, _) = (fields.map(|(_, value)| value).collect(), Vec::new());
    while let Some(value) = pending.pop() {
        match value {
            Value::String(path) => folders.push(file_name(path.trim_end_matches(['/', '*'])).to_lowercase()),
            Value::Array(values) => pending.extend(values),
            Value::Object(values) => pending.extend(values.values()),
            _ => {}
        }
    }
    folders
}

/// What the import graph misses, since it knows only the constant end of a path.
fn partial_names(text: &[u8], loader: Loader) -> Vec<Reference> {
    let found = |pattern: &Regex| -> Vec<String> {
        pattern.captures_iter(text).map(|found| String::from_utf8_lossy(&found[1]).into_owned()).collect()
    };
    let folder = |name| Reference { name: format!("{name}/"), how: Use::Mentions };
    let mut references: Vec<_> = found(&BUILDS_A_PATH).into_iter().map(folder).collect();
    if loader == Loader::Python {
        let exports = memchr::memmem::find(text, b"__all__").is_some();
        for name in found(&DOTTED_NAME).into_iter().filter(|name| exports || name.contains('.')) {
            let names = [format!("{name}.__main__"), format!(".{name}"), name];
            references.extend(names.map(|name| Reference { name, how: Use::Imports }));
        }
    }
    references
}

fn in_manifest(json: &Value) -> Vec<Reference> {
    let mut references = entry_points(json);
    references.extend(words(json["directories"]["bin"].as_str().unwrap_or_default()));
    references.extend(hooked_commands(json["scripts"].as_object()).into_iter().flat_map(words));
    for (_, value) in json.as_object().into_iter().flatten().filter(|(key, _)| !IDLE_FIELDS.contains(&key.as_str())) {
        references.extend(paths(&value.to_string()));
    }
    references
}

/// The install hooks, and the scripts that they name, however indirectly.
fn hooked_commands(scripts: Option<&serde_json::Map<String, serde_json::Value>>) -> Vec<&str> {
    let mut idle: HashMap<&str, &str> =
        scripts.into_iter().flatten().filter_map(|(name, command)| Some((name.as_str(), command.as_str()?))).collect();
    let (mut pending, mut commands) = (INSTALL_HOOKS.map(str::to_owned).to_vec(), Vec::new());
    while let Some(name) = pending.pop() {
        for command in ["", "pre", "post"].into_iter().filter_map(|prefix| idle.remove(&*format!("{prefix}{name}"))) {
            pending.extend(command_words(command).map(|(word, _)| if word == "t" { "test" } else { word }.to_owned()));
            commands.push(command);
        }
    }
    commands
}
