//! What every rule looks at.

use std::cell::OnceCell;

use serde_json::Value;
use shipdiff_archive::{Ecosystem, Snapshot};
use shipdiff_diff::Change;

use super::{Published, evidence::Place, installers};
use crate::{
    Subject,
    effects::{self, Launch, NewEffects},
    facts::{Code, Facts, Graph, IdleTests},
    manifest::{self, Entry, Manifest, ManifestChange},
    parallel::map_changes,
    program::references::Loader,
    script::Failure,
};

pub(super) struct Context<'a> {
    pub subject: &'a Subject<'a>,
    pub changes: &'a [Change<'a>],
    pub facts: &'a Facts<'a>,
    pub old: Release<'a>,
    pub new: Release<'a>,
    pub manifest_changes: Vec<ManifestChange>,
    /// The changed files that are code.
    pub code: Vec<ChangedCode<'a>>,
    /// The changed files that are or may be code, and could not be parsed.
    pub unparsed: Vec<(&'a str, Failure)>,
    pub effects: NewEffects<'a>,
    tests: IdleTests<'a>,
}

pub(super) struct Release<'a> {
    pub files: &'a Snapshot,
    pub version: &'a str,
    pub manifest: Manifest,
    pub published: Published<'a>,
    /// The registry's copy of the manifest.
    pub listed: Option<Value>,
    /// What installing it installs too, by the archive's manifest and by the registry's, in the order of their names.
    pub dependencies: Vec<Dependency>,
}

pub(super) struct Dependency {
    pub name: String,
    pub entry: Entry,
}

pub(super) struct ChangedCode<'a> {
    pub change: Change<'a>,
    pub new: Code,
}

impl ChangedCode<'_> {
    pub fn place(&self, offset: usize) -> Place {
        Place::at(self.change.path(), &self.new.text, offset)
    }
}

impl<'a> Release<'a> {
    fn new(ecosystem: Ecosystem, files: &'a Snapshot, version: &'a str, published: Published<'a>) -> Self {
        let manifest = Manifest::of(ecosystem, files);
        let listed: Option<Value> = published.manifest.and_then(|json| serde_json::from_str(json).ok());
        let listed_manifest = listed.as_ref().map(|json| manifest::from_json(json, "package.json")).unwrap_or_default();
        let mut dependencies = Vec::new();
        for ((field, name), entry) in manifest.entries.iter().chain(&listed_manifest.entries) {
            if field.is_runtime() {
                dependencies.push(Dependency { name: name.clone(), entry: entry.clone() });
            }
        }
        dependencies.sort_by(|a, b| a.name.cmp(&b.name));
        Self { files, version, manifest, published, listed, dependencies }
    }
}

impl<'a> Context<'a> {
    pub fn new(
        subject: &'a Subject<'a>,
        changes: &'a [Change<'a>],
        published: (Published<'a>, Published<'a>),
        facts: &'a Facts<'a>,
    ) -> Self {
        let old = Release::new(subject.ecosystem, subject.old, subject.versions.0, published.0);
        let new = Release::new(subject.ecosystem, subject.new, subject.versions.1, published.1);
        let manifest_changes = Manifest::changes(subject.ecosystem, &old.manifest, &new.manifest);
        let parsed = map_changes(changes, |change| {
            let (before, after) = change.contents();
            match change.new() {
                Some(file) if before != after || change.old_path().is_some() => facts.changed_code(file, None),
                _ => Ok(None),
            }
        });
        let (mut code, mut unparsed) = (Vec::new(), Vec::new());
        for (&change, parsed) in changes.iter().zip(parsed) {
            match parsed {
                Ok(parsed) => code.extend(parsed.map(|new| ChangedCode { change, new })),
                Err(failure) => unparsed.push((change.path(), failure)),
            }
        }
        let (effects, tests) = (NewEffects::default(), IdleTests::new(subject, changes, facts));
        Self { subject, changes, facts, old, new, manifest_changes, code, unparsed, effects, tests }
    }

    /// It needs all the code, and so comes after [`Self::add_loaded_files`].
    pub fn find_effects(&mut self) {
        let [old, new] = [&self.old, &self.new].map(|release| Launch {
            manifest: &release.manifest,
            installers: installers::all_files(self.subject.ecosystem, release),
        });
        let (subject, changes, facts) = (self.subject, self.changes, self.facts);
        let code = self.code.iter().map(|file| (file.change, &file.new)).collect();
        let is_test = &|path: &str| self.is_test(path);
        self.effects =
            NewEffects::find(effects::Input { subject, changes, facts, code, launches: [&old, &new], is_test });
    }

    /// Whether it is a test, an example or a benchmark that nothing else leads to.
    pub fn is_test(&self, path: &str) -> bool {
        self.tests.has(path)
    }

    /// Examines each file in the language of whatever runs it. Without the caller's graph, one is built only if some
    /// file could be affected.
    pub fn add_loaded_files(&mut self, graph: Option<&Graph>) {
        let has_python = self.new.files.files().iter().any(|file| file.path.ends_with(".py"));
        let loaders = if has_python { &[Loader::Node, Loader::Python][..] } else { &[Loader::Node] };
        let (subject, changes, facts) = (self.subject, self.changes, self.facts);
        let own_graph = OnceCell::new();
        for &change in changes {
            let Some(file) = change.new() else { continue };
            let as_python = facts.also_as_python(file);
            let loaders = if as_python.is_some() { &[Loader::Node][..] } else { loaders };
            if let Some(parsed) = as_python {
                self.add_code(change, parsed);
            }
            for &loader in loaders {
                let is_run = |graph: &Graph| graph.edge_to(&file.path).is_some_and(|edge| edge.is_run_by(loader));
                if graph.is_some_and(|graph| !is_run(graph)) || !facts.is_unexamined_for(file, loader) {
                    continue;
                }
                if graph.is_some() || is_run(own_graph.get_or_init(|| Graph::new(subject, changes, facts))) {
                    self.add_code(change, facts.code_for(file, loader));
                }
            }
        }
    }

    fn add_code(&mut self, change: Change<'a>, parsed: Result<Code, Failure>) {
        match parsed {
            Ok(new) => self.code.push(ChangedCode { change, new }),
            Err(failure) => self.unparsed.push((change.path(), failure)),
        }
    }

    /// Whether the release is compared with the empty package.
    pub fn is_first_release(&self) -> bool {
        self.old.files.files().is_empty()
    }

    /// Whether the new package has this file with bytes that the old one did not have there.
    pub fn is_changed(&self, path: &str) -> bool {
        let Some(new) = self.new.files.file(path) else { return false };
        self.old.files.file(path).is_none_or(|old| old.contents != new.contents)
    }

    /// The line of a new file that holds the last of `words`, which are looked for one after another.
    pub fn place_of(&self, path: &str, words: &[&str]) -> Place {
        let Some(file) = self.new.files.file(path) else { return Place::default() };
        let find =
            |from: usize, word: &&str| Some(from + memchr::memmem::find(&file.contents[from..], word.as_bytes())?);
        match words.iter().try_fold(0, find) {
            Some(offset) if !words.is_empty() => Place::at(path, &file.contents, offset),
            _ => Place::file(path),
        }
    }

    pub fn place_of_dependency(&self, Dependency { name, entry }: &Dependency) -> Place {
        if entry.path.ends_with(".json") {
            return self.place_of(&entry.path, &["ependencies\"", &format!("\"{name}\"")]);
        }
        self.place_of(&entry.path, &[&format!(": {name}")])
    }
}
