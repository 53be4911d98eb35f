//! The import graph of the new package, as far as it reaches the changed files.
//!
//! ```text
//! index.js      require("./core")                 ── imports ──►  core
//! index.js      readFileSync(dir + "/deny.list")  ── reads ────►  deny.list
//! package.json  "install": "sh NOTICE"            ── runs ─────►  NOTICE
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
use shipdiff_archive::{File, Mode, Snapshot};
use shipdiff_diff::{Change, extension};

use super::{
    Code, Facts,
    added::AddedModules,
    code::starts_as_json,
    redirects::{Redirect, Redirects},
    resolve,
    shell::{self, ShellScripts},
    targets::{Targets, file_name},
};
use crate::{
    Subject,
    manifest::parse_json,
    program::{
        Detail, Dialect,
        references::{Loader, OWN_PATH, Reference, UNKNOWN_START, Use, command_words},
    },
    syntax::is_declarations,
};

/// Unchanged code is parsed if it spells a name in question, or has one of these means to put a name together and use it.
pub(super) static MAY_REACH_FILES: LazyLock<Regex> = LazyLock::new(|| {
    let means = [
        r#"\.d(\.[cm]?ts)?["'`]"#,
        r"readFile|readTextFile|createReadStream|openSync|__filename|import\.meta|createRequire|child_process",
        r#"(require|import)\s*\(\s*([^'"\s)]|'[^'\\\n]*(\\|'\s*[^\s)])|"[^"\\\n]*(\\|"\s*[^\s)]))"#,
        r"\bopen(_text|_binary)?\s*\(|read_text|read_b|get_data|resource_string|__file__|run_path|SourceFileLoader|spec_from_file|subprocess",
        r"system\s*\(|popen|os\.(system|exec|spawn|startfile)|posix_spawn|pty\.spawn|pexpect|execfile|load_source",
        r"from\s+os\s+import[\s(]+([\w\s]+,\s*)*(system|exec|spawn)|execa|shelljs|cross-spawn|Bun\.spawn|Deno\.Command",
        r#"require\s*\(\s*['"][^'"\n]*\.[cm]?tsx?['"]"#,
    ];
    Regex::new(&format!("(?-u){}", means.join("|"))).expect("the pattern is valid")
});

/// We have no parser for these, so any word in one that is a file's name counts.
const SHELL_EXTENSIONS: [&str; 11] = ["sh", "bash", "zsh", "bat", "cmd", "ps1", "gyp", "gypi", "mk", "html", "htm"];
const ENTRY_FIELDS: [&str; 6] = ["main", "module", "browser", "bin", "exports", "imports"];
/// Files of Python's metadata. They are ordinary words too, so alone they name nothing.
const COMMON_WORDS: [&str; 3] = ["record", "metadata", "pkg-info"];

/// How a file is reached.
#[derive(Clone, Copy)]
pub(crate) struct Edge<'a> {
    /// The strongest use.
    pub how: Use,
    /// The first file that makes it.
    pub by: &'a str,
    /// For each loader, whether it runs the file.
    loaders: [bool; Loader::ALL.len()],
    /// Whether Node is given the file's name with its TypeScript extension, and so may take it for JavaScript.
    pub names_typescript: bool,
}

impl Edge<'_> {
    pub fn is_run_by(self, loader: Loader) -> bool {
        self.loaders[loader as usize]
    }

    pub fn is_run(self) -> bool {
        self.loaders.contains(&true)
    }

    /// Whether something reads the file's bytes, or runs it as another language than that of `own`.
    pub fn sees_past_tokens(self, own: Option<Loader>) -> bool {
        self.how == Use::Reads || Loader::ALL.into_iter().any(|loader| Some(loader) != own && self.is_run_by(loader))
    }
}

#[derive(Default)]
pub(crate) struct Graph<'a> {
    edges: HashMap<&'a str, Edge<'a>>,
    redirects: HashMap<&'a str, Redirect<'a>>,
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
        let mut graph = Self::default();
        if changes.is_empty() {
            return graph;
        }
        let targets = Targets::new(changes);
        let names = targets.names_in_question();
        let added = AddedModules::new(subject.new, changes);
        let read = |file: &'a File| Source::read(file, &targets, names.as_ref(), &added, facts);
        let mut sources: Vec<_> = subject.new.files().par_iter().with_max_len(16).filter_map(read).collect();
        add_shell_scripts(&mut sources, subject.new, &targets);
        let (mut redirects, mut seen) = (Redirects::new(subject, changes, &targets), HashSet::default());
        for source in &sources {
            graph.add_edges(source, &targets, subject.new, &mut seen);
            if let Some(code) = &source.code {
                redirects.check(source.file, code, facts);
            }
        }
        Self { redirects: redirects.found, ..graph }
    }

    /// How code reaches the changed file at `path`, if any does.
    pub fn edge_to(&self, path: &str) -> Option<Edge<'a>> {
        self.edges.get(path).copied()
    }

    /// How moving a file to `path`, or adding one there, changes what is loaded.
    pub fn redirect_by(&self, path: &str) -> Option<&Redirect<'a>> {
        self.redirects.get(path)
    }

    fn add_edges(
        &mut self,
        source: &Source<'a>,
        targets: &Targets<'a>,
        package: &'a Snapshot,
        seen: &mut HashSet<(String, Use)>,
    ) {
        let (by, loader) = (source.file.path.as_str(), source.loader());
        for Reference { name, how } in source.references() {
            let run_by = match how {
                Use::Imports => Some(loader),
                Use::Runs(loader) => Some(*loader),
                Use::Mentions | Use::Reads => None,
            };
            let names_typescript =
                run_by == Some(Loader::Node) && matches!(extension(name), "ts" | "tsx" | "cts" | "mts");
            let loaders = Loader::ALL.map(|loader| run_by == Some(loader));
            let edge = Edge { how: *how, by, loaders, names_typescript };
            if let Some(ending) = name.strip_prefix(UNKNOWN_START) {
                if seen.insert((name.to_lowercase(), run_by.map_or(*how, Use::Runs))) {
                    targets.ending_in(ending).into_iter().for_each(|path| self.add(path, edge));
                }
                continue;
            }
            if *how == Use::Imports {
                if let Some(file) = resolve::import(package, by, loader, name) {
                    // Only a type checker takes `./a` for `a.d.ts`.
                    if !is_declarations(&file.path) || name.contains(".d") {
                        targets.get(&file.path).into_iter().for_each(|change| self.add(change.path(), edge));
                    }
                    continue;
                } else if loader == Loader::Python || !name.contains(['/', '.']) {
                    continue;
                }
            }
            let Some(key) = targets.key(&name.replace(OWN_PATH, by)) else { continue };
            if (*how != Use::Mentions || !COMMON_WORDS.contains(&key.as_str())) && seen.insert((key.clone(), *how)) {
                targets.named(&key).for_each(|path| self.add(path, edge));
            }
        }
    }

    fn add(&mut self, path: &'a str, edge: Edge<'a>) {
        let known = self.edges.entry(path).or_insert(edge);
        let loaders = Loader::ALL.map(|loader| known.is_run_by(loader) || edge.is_run_by(loader));
        let names_typescript = known.names_typescript || edge.names_typescript;
        *known = Edge { loaders, names_typescript, ..if edge.how > known.how { edge } else { *known } };
    }
}

impl<'a> Source<'a> {
    /// `None` if the file can reach none of the targets.
    fn read(
        file: &'a File,
        targets: &Targets,
        names: Option<&AhoCorasick>,
        added: &AddedModules,
        facts: &Facts,
    ) -> Option<Self> {
        let (name, contents) = (file_name(&file.path), &file.contents[..]);
        let unparsed = |words: Vec<Reference>| Some(Self { file, code: None, words });
        let text = || String::from_utf8_lossy(contents);
        if file.mode == Mode::Link {
            // Whatever is done with the link is done with its target.
            return unparsed(vec![Reference { name: text().into_owned(), how: Use::Reads }]);
        }
        if name == "package.json" {
            return unparsed(manifest_references(&parse_json(contents).ok()?, targets));
        }
        if Dialect::of(file).is_none() && (is_shell_name(name) || contents.starts_with(b"#!")) {
            return unparsed(words_that_name_files(&text(), targets));
        }
        let may_reach = || {
            names.is_none_or(|names| names.is_match(contents))
                || MAY_REACH_FILES.is_match(contents)
                || added.may_be_imported_by(file)
        };
        let is_data = || matches!(extension(name), "json" | "map") && starts_as_json(contents);
        let parsed = match targets.get(&file.path) {
            Some(_) => facts.changed_code(file, None),
            None if is_data() || !may_reach() => return None,
            None => facts.code(file, Detail::default()),
        };
        match parsed {
            Ok(code) => Some(Self { file, code: Some(code?), words: Vec::new() }),
            Err(_) => unparsed(words_that_name_files(&text(), targets)),
        }
    }

    fn loader(&self) -> Loader {
        self.code.as_ref().map_or(Loader::Node, |code| code.dialect.loader())
    }

    fn references(&self) -> impl Iterator<Item = &Reference> {
        self.code.iter().flat_map(|code| &code.program.references).chain(&self.words)
    }
}

/// Adds the files that a shell is given, whatever they are called, and those that they give to one in turn.
fn add_shell_scripts<'a>(sources: &mut Vec<Source<'a>>, package: &'a Snapshot, targets: &Targets) {
    let (mut scripts, mut next) = (ShellScripts::new(package), 0);
    while let Some(source) = sources.get(next) {
        let in_code = source.code.iter().flat_map(|code| &code.program.references);
        let in_code = in_code.filter(|reference| reference.how == Use::Runs(Loader::Shell));
        let in_words = source.words.iter().filter(|word| shell::is_script(&word.name, word.how));
        let files: Vec<_> = in_code.chain(in_words).flat_map(|reference| scripts.take(&reference.name)).collect();
        for file in files {
            let words = words_that_name_files(&String::from_utf8_lossy(&file.contents), targets);
            sources.push(Source { file, code: None, words });
        }
        next += 1;
    }
}

pub(super) fn is_shell_name(name: &str) -> bool {
    SHELL_EXTENSIONS.contains(&extension(name)) || name.eq_ignore_ascii_case("makefile")
}

/// What a manifest has loaded, as imports. Only a type checker follows the condition `types`.
pub(crate) fn entry_points(json: &Value) -> Vec<Reference> {
    let mut references = Vec::new();
    let has_conditions = |field: &str| matches!(field, "exports" | "imports");
    let mut pending: Vec<_> =
        ENTRY_FIELDS.iter().filter_map(|field| Some((json.get(field)?, has_conditions(field)))).collect();
    while let Some((value, has_conditions)) = pending.pop() {
        match value {
            Value::String(path) => references.push(Reference { name: format!("./{path}"), how: Use::Imports }),
            Value::Array(values) => pending.extend(values.iter().map(|value| (value, has_conditions))),
            Value::Object(values) => {
                let loaded = values.iter().filter(|(key, _)| !has_conditions || key.split('@').next() != Some("types"));
                pending.extend(loaded.map(|(_, value)| (value, has_conditions)));
            }
            _ => {}
        }
    }
    references
}

/// A manifest's entry points, and the words of its scripts.
fn manifest_references(json: &Value, targets: &Targets) -> Vec<Reference> {
    let mut references = entry_points(json);
    for command in json["scripts"].as_object().into_iter().flat_map(|scripts| scripts.values()) {
        references.extend(words_that_name_files(command.as_str().unwrap_or_default(), targets));
    }
    references
}

fn words_that_name_files(text: &str, targets: &Targets) -> Vec<Reference> {
    let names = command_words(text).filter(|(word, how)| shell::is_script(word, *how) || targets.key(word).is_some());
    names.map(|(name, how)| Reference { name: name.to_owned(), how }).collect()
}
