//! Tells how the release's code uses some of its files.

use aho_corasick::AhoCorasick;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use shipdiff_archive::File;
use shipdiff_diff::extension;
use shipdiff_syntax::{
    language::{Language, is_declarations},
    module::{Dialect, Loader},
    paths::file_name,
};

use super::{
    edges::{Lead, Source, is_cheap_source, is_plain_data},
    names::Names,
    reference::Reference,
    shell::{ShellScripts, is_script},
};
use crate::{release::Release, words::Use};

/// Files of Python's metadata. They are ordinary words too, so alone they name nothing.
const COMMON_WORDS: [&str; 3] = ["record", "metadata", "pkg-info"];

/// How a file is reached.
#[derive(Clone, Copy)]
pub struct Edge<'a> {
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

/// By path, for the files that were asked about.
#[derive(Default)]
pub struct Uses<'a>(HashMap<&'a str, Edge<'a>>);

impl<'a> Uses<'a> {
    /// How code reaches the file at `path`, if any does.
    pub fn edge_to(&self, path: &str) -> Option<Edge<'a>> {
        self.0.get(path).copied()
    }

    fn add(&mut self, path: &'a str, edge: Edge<'a>) {
        let known = self.0.entry(path).or_insert(edge);
        let loaders = Loader::ALL.map(|loader| known.is_run_by(loader) || edge.is_run_by(loader));
        let names_typescript = known.names_typescript || edge.names_typescript;
        let stronger = if edge.how > known.how { edge } else { *known };
        *known = Edge { loaders, names_typescript, ..stronger };
    }
}

impl<'a> Release<'a> {
    /// The files need not be the release's own: one that it has dropped may still be named.
    pub fn uses_of(&self, asked: &[&'a File]) -> Uses<'a> {
        let paths: HashSet<&str> = asked.iter().map(|file| file.path.as_str()).collect();
        let mut search = Search {
            release: self,
            names: Names::new(asked.iter().map(|file| file.path.as_str())),
            followed: HashSet::default(),
            uses: Uses::default(),
        };
        if !asked.is_empty() {
            for source in self.sources_that_may_use(asked, &paths) {
                source.references.iter().for_each(|reference| search.follow(&source, reference, &paths));
            }
        }
        search.uses
    }

    fn sources_that_may_use(&self, asked: &[&File], paths: &HashSet<&str>) -> Vec<Source<'a>> {
        let names = names_in_question(asked);
        let may_use = |file: &&File| {
            if paths.contains(file.path.as_str()) || is_cheap_source(file) {
                return true;
            }
            let spells_a_name = || names.as_ref().is_none_or(|names| names.is_match(&file.contents));
            !is_plain_data(file) && (spells_a_name() || self.may_reach_files(file))
        };
        let candidates = self.files.files().par_iter().with_max_len(16).filter(may_use);
        let mut sources: Vec<_> = candidates.filter_map(|file| self.source(file)).collect();
        self.add_shell_scripts(&mut sources);
        sources
    }

    /// Adds the files that a shell is given, whatever they are called, and those that they give to one in turn.
    fn add_shell_scripts(&self, sources: &mut Vec<Source<'a>>) {
        let (mut scripts, mut next) = (ShellScripts::new(self.files), 0);
        while let Some(source) = sources.get(next) {
            let is_run = |reference: &&Reference| match source.is_parsed {
                true => reference.how == Use::Runs(Loader::Shell),
                false => reference.how != Use::Imports && is_script(&reference.name, reference.how),
            };
            let named = source.references.iter().filter(is_run);
            let files: Vec<_> = named.flat_map(|reference| scripts.take(&reference.name)).collect();
            sources.extend(files.into_iter().map(Source::of_words));
            next += 1;
        }
    }
}

/// Finds the names of the files that are no scripts by name. `None` only for more names than a package may have files.
fn names_in_question(asked: &[&File]) -> Option<AhoCorasick> {
    let is_in_question =
        |file: &&&File| Dialect::of(file).is_none_or(Dialect::is_python) && Language::of(&file.path) != Language::Json;
    let mut names: HashSet<_> = asked.iter().filter(is_in_question).map(|file| file_name(&file.path)).collect();
    names.remove("");
    AhoCorasick::builder().ascii_case_insensitive(true).build(names).ok()
}

struct Search<'r, 'a> {
    release: &'r Release<'a>,
    names: Names<'a>,
    /// A name that many files hold is looked up once for each use. Endings are marked.
    followed: HashSet<(String, Use, bool)>,
    uses: Uses<'a>,
}

impl<'a> Search<'_, 'a> {
    fn follow(&mut self, source: &Source<'a>, reference: &Reference, asked: &HashSet<&str>) {
        let Reference { name, how } = reference;
        let run_by = match how {
            Use::Imports => Some(source.loader),
            Use::Runs(loader) => Some(*loader),
            Use::Mentions | Use::Reads => None,
        };
        let names_typescript = run_by == Some(Loader::Node) && matches!(extension(name), "ts" | "tsx" | "cts" | "mts");
        let loaders = Loader::ALL.map(|loader| run_by == Some(loader));
        let edge = Edge { how: *how, by: &source.file.path, loaders, names_typescript };
        let paths: Vec<&str> = match self.release.lead(source, reference) {
            Lead::Certain(files) => {
                // Only a type checker takes `./a` for `a.d.ts`.
                let is_loaded = |path: &&str| asked.contains(path) && (!is_declarations(path) || name.contains(".d"));
                files.into_iter().map(|file| file.path.as_str()).filter(is_loaded).collect()
            }
            Lead::Ending(ending)
                if self.followed.insert((ending.to_lowercase(), run_by.map_or(*how, Use::Runs), true)) =>
            {
                self.names.ending_in(&ending)
            }
            Lead::Path(path) => {
                let Some(key) = self.names.key(&path) else { return };
                let is_mere_word = *how == Use::Mentions && COMMON_WORDS.contains(&key.as_str());
                if is_mere_word || !self.followed.insert((key.clone(), *how, false)) {
                    return;
                }
                self.names.named(&key).collect()
            }
            Lead::Ending(_) | Lead::Outside => return,
        };
        paths.into_iter().for_each(|path| self.uses.add(path, edge));
    }
}
