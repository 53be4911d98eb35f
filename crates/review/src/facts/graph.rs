//! The import graph of the new package, as far as it reaches the changed files.
//!
//! ```text
//! index.js      require("./core")                 ── imports ──►  core
//! index.js      readFileSync(dir + "/deny.list")  ── reads ────►  deny.list
//! package.json  "bin": "NOTICE"                   ── mentions ─►  NOTICE
//! ```
//!
//! An import is resolved as its loader would. Any other name counts for every file whose path ends so, since a needless
//! edge only shows a change that could have been folded.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use regex::bytes::Regex;
use serde_json::Value;
use shipdiff_archive::{File, Snapshot};
use shipdiff_diff::{Change, extension};

use super::{Code, Facts, code::starts_as_json, resolve};
use crate::{
    Subject,
    manifest::parse_json,
    program::{
        Detail, Dialect,
        references::{OWN_PATH, Reference, Use},
    },
    syntax::Language,
};

/// Unchanged code is parsed if it spells a name in question, or has one of these means to put a name together and use it.
static MAY_REACH_FILES: LazyLock<Regex> = LazyLock::new(|| {
    let means = [
        r"readFile|readTextFile|createReadStream|openSync|__filename|import\.meta|createRequire",
        r#"(require|import)\s*\(\s*([^'"\s)]|'[^'\\\n]*(\\|'\s*[^\s)])|"[^"\\\n]*(\\|"\s*[^\s)]))"#,
        r"\bopen(_text|_binary)?\s*\(|read_text|read_b|get_data|resource_string|__file__|run_path|SourceFileLoader",
    ];
    Regex::new(&format!("(?-u){}", means.join("|"))).expect("the pattern is valid")
});

/// We have no parser for these, so any word in one that is a file's name counts.
const SHELL_EXTENSIONS: [&str; 11] = ["sh", "bash", "zsh", "bat", "cmd", "ps1", "gyp", "gypi", "mk", "html", "htm"];
const MANIFEST_FIELDS: [&str; 7] = ["main", "module", "browser", "bin", "exports", "imports", "scripts"];

/// The strongest use of a file, and the first file that makes it.
#[derive(Clone, Copy)]
pub(crate) struct Edge<'a> {
    pub how: Use,
    pub by: &'a str,
    /// Whether any code imports it, whatever else is done with it.
    pub is_loaded: bool,
}

/// An import that reads as it did, and now loads another file.
pub(crate) struct Redirect<'a> {
    pub importer: &'a str,
    pub specifier: String,
    pub before: Option<&'a str>,
    pub after: &'a str,
}

#[derive(Default)]
pub(crate) struct Graph<'a> {
    edges: HashMap<&'a str, Edge<'a>>,
    /// By the moved file that is the cause: the importer, or what it loads.
    redirects: HashMap<&'a str, Redirect<'a>>,
}

/// The changed files of the new package.
struct Targets<'a> {
    by_path: HashMap<&'a str, Change<'a>>,
    /// By their names in lower case, as some file systems compare them.
    by_name: HashMap<String, Vec<&'a str>>,
}

/// A file, and the names that it holds.
struct Source<'a> {
    file: &'a File,
    code: Option<Code>,
    /// For a file that has no parser.
    words: Vec<Reference>,
}

impl<'a> Graph<'a> {
    pub fn new(subject: &Subject<'a>, changes: &[Change<'a>], facts: &Facts) -> Self {
        let targets = Targets::new(changes);
        let mut graph = Self::default();
        if targets.by_path.is_empty() {
            return graph;
        }
        let names = targets.names_in_question();
        let read = |file: &'a File| Source::read(file, &targets, names.as_ref(), facts);
        let sources: Vec<_> = subject.new.files().par_iter().with_max_len(16).filter_map(read).collect();
        let has_moves = changes.iter().any(|change| change.old_path().is_some());
        for source in &sources {
            let parsed = source.code.iter().flat_map(|code| &code.program.references);
            for reference in parsed.chain(&source.words) {
                for path in targets.named_by(reference, source, subject.new) {
                    graph.add(
                        path,
                        Edge { how: reference.how, by: &source.file.path, is_loaded: reference.how == Use::Imports },
                    );
                }
            }
            if has_moves {
                graph.find_redirects(source, &targets, subject, facts);
            }
        }
        graph
    }

    /// How code reaches the changed file at `path`, if any does.
    pub fn edge_to(&self, path: &str) -> Option<Edge<'a>> {
        self.edges.get(path).copied()
    }

    /// How moving the file to `path` changes what is loaded.
    pub fn redirect_by(&self, path: &str) -> Option<&Redirect<'a>> {
        self.redirects.get(path)
    }

    fn add(&mut self, path: &'a str, edge: Edge<'a>) {
        let known = self.edges.entry(path).or_insert(edge);
        let is_loaded = known.is_loaded || edge.is_loaded;
        *known = Edge { is_loaded, ..if edge.how > known.how { edge } else { *known } };
    }

    fn find_redirects(&mut self, source: &Source<'a>, targets: &Targets<'a>, subject: &Subject<'a>, facts: &Facts) {
        let (Some(code), importer) = (&source.code, source.file.path.as_str()) else { return };
        let old_side =
            |file: &'a File| targets.by_path.get(file.path.as_str()).map_or(Some(file), |change| change.old());
        let Some(old_importer) = old_side(source.file) else { return };
        for reference in code.program.references.iter().filter(|reference| reference.how == Use::Imports) {
            let Some(after) = code.resolve(subject.new, importer, &reference.name) else { continue };
            let is_moved = |path: &&str| targets.by_path.get(path).is_some_and(|change| change.old_path().is_some());
            let Some(moved) = [after.path.as_str(), importer].into_iter().find(is_moved) else { continue };
            let before = code.resolve(subject.old, &old_importer.path, &reference.name).map(|file| file.path.as_str());
            let was_there = || {
                let old_code = facts.code(old_importer, Detail::default()).ok().flatten();
                old_code.is_none_or(|code| code.program.references.binary_search(reference).is_ok())
            };
            if before != old_side(after).map(|file| file.path.as_str()) && was_there() {
                let redirect = Redirect { importer, specifier: reference.name.clone(), before, after: &after.path };
                self.redirects.entry(moved).or_insert(redirect);
            }
        }
    }
}

impl Code {
    fn resolve<'a>(&self, package: &'a Snapshot, importer: &str, name: &str) -> Option<&'a File> {
        let resolve = if self.dialect.is_python() { resolve::python } else { resolve::script };
        resolve(package, importer, name)
    }
}

impl<'a> Targets<'a> {
    fn new(changes: &[Change<'a>]) -> Self {
        let mut targets = Self { by_path: HashMap::default(), by_name: HashMap::default() };
        for change in changes.iter().filter(|change| change.new().is_some()) {
            targets.by_path.insert(change.path(), *change);
            targets.by_name.entry(file_name(change.path()).to_lowercase()).or_default().push(change.path());
        }
        targets
    }

    /// The words that unchanged code must be searched for: the names of changed files that are not code by name, and
    /// the module names of moved ones.
    fn names_in_question(&self) -> Option<AhoCorasick> {
        let mut names = HashSet::default();
        for (path, change) in &self.by_path {
            if Dialect::of(change.file()).is_none() && Language::of(path) != Language::Json {
                names.insert(file_name(path));
            } else if change.old_path().is_some() {
                let mut stems = path.rsplit('/').map(|name| name.rsplit_once('.').map_or(name, |(stem, _)| stem));
                names.extend(stems.find(|stem| !matches!(*stem, "index" | "__init__")));
            }
        }
        names.remove("");
        // It fails only for more names than a package may have files. Every file is parsed then.
        AhoCorasick::builder().ascii_case_insensitive(true).build(names).ok()
    }

    fn named_by(&self, reference: &Reference, source: &Source, package: &'a Snapshot) -> Vec<&'a str> {
        let own_path = source.file.path.as_str();
        if let (Use::Imports, Some(code)) = (reference.how, &source.code) {
            let file = code.resolve(package, own_path, &reference.name);
            if file.is_some() || code.dialect.is_python() {
                return file
                    .and_then(|file| self.by_path.get(file.path.as_str()))
                    .map(|it| it.path())
                    .into_iter()
                    .collect();
            }
            if !reference.name.contains(['/', '.']) {
                return Vec::new();
            }
        }
        let name = reference.name.replace(OWN_PATH, own_path).replace('\\', "/").to_lowercase();
        let name = name.rsplit("./").next().unwrap_or_default().rsplit("//").next().unwrap_or_default();
        let name = name.trim_start_matches('/');
        let paths = self.by_name.get(file_name(name)).into_iter().flatten().copied();
        let has_folders = name.contains('/');
        paths.filter(|path| !has_folders || ends_alike(&path.to_lowercase(), name)).collect()
    }
}

/// A name may start within the package, or above its root.
fn ends_alike(path: &str, name: &str) -> bool {
    path.ends_with(name) || name.ends_with(path)
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

impl<'a> Source<'a> {
    /// `None` if the file can reach none of the targets.
    fn read(file: &'a File, targets: &Targets, names: Option<&AhoCorasick>, facts: &Facts) -> Option<Self> {
        let (name, contents) = (file_name(&file.path), &file.contents[..]);
        let spells_a_name = || names.is_none_or(|names| names.is_match(contents));
        let unparsed = |text: &str| Some(Self { file, code: None, words: mentions(text, targets) });
        if name == "package.json" {
            let json = parse_json(contents).ok()?;
            return unparsed(
                &MANIFEST_FIELDS.map(|field| json.get(field).map(Value::to_string).unwrap_or_default()).join(" "),
            );
        }
        let is_shell = SHELL_EXTENSIONS.contains(&extension(name)) || name.eq_ignore_ascii_case("makefile");
        if Dialect::of(file).is_none() && (is_shell || contents.starts_with(b"#!")) {
            return spells_a_name().then(|| unparsed(&String::from_utf8_lossy(contents)))?;
        }
        let parsed = match targets.by_path.contains_key(file.path.as_str()) {
            true => facts.changed_code(file, false),
            false if starts_as_json(contents) || !(spells_a_name() || MAY_REACH_FILES.is_match(contents)) => {
                return None;
            }
            false => facts.code(file, Detail::default()),
        };
        match parsed {
            Ok(code) => Some(Self { file, code: Some(code?), words: Vec::new() }),
            Err(_) => unparsed(&String::from_utf8_lossy(contents)),
        }
    }
}

/// The words of a text that are the name of a changed file.
fn mentions(text: &str, targets: &Targets) -> Vec<Reference> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`;&|()<>=,:/\\".contains(c));
    let names: HashSet<_> = words.filter(|word| targets.by_name.contains_key(&word.to_lowercase())).collect();
    names.into_iter().map(|name| Reference { name: name.to_owned(), how: Use::Mentions }).collect()
}
