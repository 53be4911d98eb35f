//! What may lead to a test besides the edges of the graph: settings, lists of folders, and names of modules in strings.

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::bytes::Regex;
use serde_json::Value;
use shipdiff_archive::File;
use shipdiff_diff::extension;
use shipdiff_syntax::{module::Dialect, paths::file_name, patterns::compile};

use super::layout::{FILES, FOLDERS};
use crate::{manifest::npm::parse_json, words::command_words};

/// Code is parsed if it could spell such a path, or put one together.
pub static MAY_NAME_A_TEST: LazyLock<Regex> = LazyLock::new(|| {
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
static NAMES_OWN_FOLDER: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"['"]\./[\w.-]*['"]\s*\+|`\./[\w.-]*\$\{|\((__dirname|__path__)\s*(\)|,\s*\w)"#));
static QUOTED_WORD: LazyLock<Regex> = LazyLock::new(|| compile(r#"["'`/.]([\w-]+)|([\w-]+)\.__(?:path|file)__"#));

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
const PYTHON_MANIFESTS: [&str; 2] = ["entry_points.txt", "setup.cfg"];
/// The tables under `[tool]` in `pyproject.toml` that no installer and no build reads.
const CHECKERS: [&str; 12] = [
    "pytest",
    "coverage",
    "ruff",
    "mypy",
    "pyright",
    "black",
    "isort",
    "pylint",
    "tox",
    "cibuildwheel",
    "codespell",
    "bandit",
];
/// We have no parser for these, so any path in one counts.
const UNPARSED_LOADERS: [&str; 11] = ["vue", "svelte", "astro", "mdx", "c", "cc", "cpp", "h", "hpp", "rs", "json"];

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

#[derive(PartialEq, Eq, Hash)]
pub enum Guess {
    /// All that a folder of this name holds may be loaded. The name is in lower case.
    Folder(String),
    /// The dotted name of a Python module.
    Module(String),
    Path(String),
}

/// `is_parsed` says that a parser has read it.
pub fn guesses_in(file: &File, is_parsed: bool) -> Vec<Guess> {
    let (name, text) = (file_name(&file.path), &file.contents[..]);
    if name == "package.json" {
        return guesses_in_manifest(&parse_json(text).unwrap_or_default());
    }
    let dialect = Dialect::of(file);
    let is_python = dialect.is_some_and(Dialect::is_python);
    let mut guesses = loaded_folders(file);
    if name == "pyproject.toml" {
        guesses.extend(modules(without_checkers(text).as_deref().map_or(text, str::as_bytes)));
    } else if PYTHON_MANIFESTS.contains(&name) || extension(name) == "pth" {
        guesses.extend(modules(text));
    } else if dialect.is_none() && UNPARSED_LOADERS.contains(&extension(name)) && !name.contains("config") {
        if MAY_NAME_A_TEST.is_match(text) {
            guesses.extend(paths(&String::from_utf8_lossy(text)));
        }
    } else if is_parsed {
        guesses.extend(captures(&BUILDS_A_PATH, text).map(|folder| Guess::Path(format!("{folder}/"))));
        if is_python {
            guesses.extend(modules_in_strings(text));
        }
    } else if is_python && MAY_NAME_A_TEST.is_match(text) {
        guesses.extend(modules(text));
    }
    guesses
}

/// The text of a `pyproject.toml` without the settings of test runners and linters.
fn without_checkers(text: &[u8]) -> Option<String> {
    let mut project: toml::Table = toml::from_slice(text).ok()?;
    project.get_mut("tool")?.as_table_mut()?.retain(|name, _| !CHECKERS.contains(&name));
    Some(project.to_string())
}

fn captures(pattern: &Regex, text: &[u8]) -> impl Iterator<Item = String> {
    pattern.captures_iter(text).map(|found| String::from_utf8_lossy(&found[1]).into_owned())
}

fn paths(text: &str) -> Vec<Guess> {
    command_words(text).filter(|(word, _)| word.contains('/')).map(|(word, _)| Guess::Path(word.to_owned())).collect()
}

fn modules(text: &[u8]) -> Vec<Guess> {
    let text = String::from_utf8_lossy(text);
    let names = text.split(|c: char| !c.is_alphanumeric() && !"._".contains(c)).filter(|name| !name.is_empty());
    names.map(|name| Guess::Module(name.to_owned())).collect()
}

fn modules_in_strings(text: &[u8]) -> impl Iterator<Item = Guess> {
    let lists_exports = memchr::memmem::find(text, b"__all__").is_some();
    let names = captures(&DOTTED_NAME, text).filter(move |name| lists_exports || name.contains('.'));
    names.flat_map(|name| [format!("{name}.__main__"), format!(".{name}"), name]).map(Guess::Module)
}

/// The folders that code may have loaded with all that they hold.
fn loaded_folders(file: &File) -> Vec<Guess> {
    let text = &file.contents[..];
    let loads_all =
        || LOADS_A_FOLDER.is_match(text) || (LISTS_A_FOLDER.is_match(text) && LOADS_A_COMPUTED_NAME.is_match(text));
    if Dialect::of(file).is_none_or(Dialect::is_declarations) || !loads_all() {
        return Vec::new();
    }
    let words = QUOTED_WORD.captures_iter(text).filter_map(|found| found.get(1).or(found.get(2)));
    let own_folder = file.path.rsplit('/').nth(1).unwrap_or_default().to_lowercase();
    words
        .map(|word| String::from_utf8_lossy(word.as_bytes()).to_lowercase())
        .chain([own_folder])
        .map(Guess::Folder)
        .collect()
}

pub fn loads_computed_names(file: &File) -> bool {
    LOADS_A_COMPUTED_NAME.is_match(&file.contents) || LOADS_A_FOLDER.is_match(&file.contents)
}

/// The folders from which a file that [`loads_computed_names`] may take its modules.
pub struct ComputedNames<'a> {
    path: &'a str,
    names_own_folder: bool,
    words: HashSet<&'a [u8]>,
}

impl<'a> ComputedNames<'a> {
    pub fn of(file: &'a File) -> Self {
        let words = QUOTED_WORD.captures_iter(&file.contents).filter_map(|found| Some(found.get(1)?.as_bytes()));
        Self { path: &file.path, names_own_folder: NAMES_OWN_FOLDER.is_match(&file.contents), words: words.collect() }
    }

    pub fn may_mean(&self, path: &str) -> bool {
        let folder_of = |path: &str| path[..path.len() - file_name(path).len()].to_owned();
        let is_named = path.rsplit('/').nth(1).is_some_and(|folder| self.words.contains(folder.as_bytes()));
        path != self.path && (is_named || (self.names_own_folder && folder_of(path) == folder_of(self.path)))
    }
}

fn guesses_in_manifest(json: &Value) -> Vec<Guess> {
    let mut guesses: Vec<_> = folders_in_manifest(json).into_iter().map(Guess::Folder).collect();
    guesses.extend(json["directories"]["bin"].as_str().map(|folder| Guess::Path(folder.to_owned())));
    for (_, value) in json.as_object().into_iter().flatten().filter(|(key, _)| !IDLE_FIELDS.contains(&key.as_str())) {
        guesses.extend(paths(&value.to_string()));
    }
    guesses
}
