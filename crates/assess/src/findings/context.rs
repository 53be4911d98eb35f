//! What every rule looks at.

use std::{cell::LazyCell, ops::Deref, sync::OnceLock};

use foldhash::HashSet;
use shipdiff_analysis::{
    facts::{Code, Facts},
    graph::{Paths, Uses, is_laid_out_as_a_test},
    kinds::When,
    manifest::{Entry, from_json},
    parallel::{map_changes, once},
    release::Release,
};
use shipdiff_archive::Ecosystem;
use shipdiff_diff::Change;
use shipdiff_syntax::module::{Failure, Loader};

use super::{place::Place, published::Published};
use crate::{
    effects::{difference::Releases, new_effects::NewEffects, scope::Scope},
    manifests::changes::{ManifestChange, manifest_changes},
};

pub struct Context<'a> {
    pub ecosystem: Ecosystem,
    pub changes: &'a [Change<'a>],
    pub facts: &'a Facts,
    pub old: Side<'a>,
    pub new: Side<'a>,
    pub manifest_changes: Vec<ManifestChange>,
    /// The changed files that are code.
    pub code: Vec<ChangedCode<'a>>,
    /// The files that are or may be code, that changed or newly run, and that could not be parsed.
    pub unparsed: Vec<(&'a str, Failure)>,
    pub effects: NewEffects<'a>,
    /// The changed files that are tests, examples or benchmarks, and that nothing else leads to.
    tests: HashSet<&'a str>,
    strays: OnceLock<HashSet<&'a str>>,
    /// Those of `unparsed` that are tests or fixtures, and that nothing else leads to.
    pub idle_unparsed: HashSet<&'a str>,
}

/// A release, with what its registry says of it.
pub struct Side<'a> {
    release: &'a Release<'a>,
    pub published: Published<'a>,
    /// What installing it installs too, by the archive's manifest and by the registry's, in the order of their names.
    pub dependencies: Vec<Dependency>,
}

impl<'a> Deref for Side<'a> {
    type Target = Release<'a>;

    fn deref(&self) -> &Release<'a> {
        self.release
    }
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

impl<'a> Side<'a> {
    fn new(release: &'a Release<'a>, published: Published<'a>) -> Self {
        let listed = release.listed.as_ref().map(|json| from_json(json, "package.json")).unwrap_or_default();
        let mut dependencies = Vec::new();
        for ((field, name), entry) in release.manifest().entries.iter().chain(&listed.entries) {
            if field.is_runtime() {
                dependencies.push(Dependency { name: name.clone(), entry: entry.clone() });
            }
        }
        dependencies.sort_by(|a, b| a.name.cmp(&b.name));
        Self { release, published, dependencies }
    }
}

impl<'a> Context<'a> {
    pub fn new(
        old: &'a Release<'a>,
        new: &'a Release<'a>,
        changes: &'a [Change<'a>],
        published: (Published<'a>, Published<'a>),
    ) -> Self {
        let mut context = Self {
            ecosystem: new.ecosystem,
            changes,
            facts: new.facts,
            old: Side::new(old, published.0),
            new: Side::new(new, published.1),
            manifest_changes: manifest_changes(old, new),
            code: Vec::new(),
            unparsed: Vec::new(),
            effects: NewEffects::default(),
            tests: HashSet::default(),
            strays: OnceLock::new(),
            idle_unparsed: HashSet::default(),
        };
        // Few releases have a file for which it matters what loads it.
        let uses = LazyCell::new(|| new.uses_of(&changes.iter().map(|change| change.file()).collect::<Vec<_>>()));
        context.add_changed_code();
        context.add_loaded_files(|| &uses);

        let with_flow = context.code.iter().filter(|file| !file.new.module.flow.nodes.is_empty());
        let code: Vec<_> = with_flow.map(|file| (file.change, file.new.dialect.loader())).collect();
        let scope = Scope::new(old, new, changes, &code);
        let importers = scope.new.importers.iter().map(|module| new.modules.file(*module).path.as_str());
        context.tests = new.idle_tests_among(changes.iter().map(|change| change.path()).chain(importers));
        // Nothing leads to a test that is removed.
        let removed = changes.iter().filter(|change| change.new().is_none()).map(|change| change.path());
        context.tests.extend(removed.filter(|path| is_laid_out_as_a_test(path)));
        let scope = scope.without_importers(old, new, |path| context.is_test(path));

        context.effects =
            NewEffects::find(&Releases { old, new, scope: &scope, is_test: &|path| context.is_test(path) });
        context.unparsed.append(&mut context.effects.unparsed);
        context.idle_unparsed = new.idle_among(&context.unparsed, || &uses);
        context
    }

    /// Whether it is a test, an example or a benchmark that nothing else leads to.
    pub fn is_test(&self, path: &str) -> bool {
        self.tests.contains(path)
    }

    /// Whether the changed file is a test, or a program that no user imports and that nothing in the package leads to.
    pub fn is_stray(&self, path: &str) -> bool {
        self.is_test(path) || once(&self.strays, || self.find_strays()).contains(path)
    }

    fn find_strays(&self) -> HashSet<&'a str> {
        let (old, new) = (Paths::of(self.old.release), Paths::of(self.new.release));
        let roots = [self.new.roots_on_install(), self.new.roots_of_entry_points()].concat();
        let roots: HashSet<_> = roots.iter().map(|root| root.module).collect();
        let may_be_imported = |file: &&ChangedCode| {
            let module = self.new.modules.id(file.change.path(), file.new.dialect.loader());
            module.is_none_or(|module| roots.contains(&module) || new.may_be_imported(module, &old))
        };
        let programs = self.code.iter().filter(|file| !self.is_test(file.change.path()) && !may_be_imported(file));
        let programs: Vec<_> = programs.map(|file| file.change.file()).collect();
        let loaded = new.loaders_of(&programs);
        // Code that runs on import may load it by a name of which nothing is known.
        let early = self.effects.sites.iter().filter(|new| new.when <= When::Import);
        let early: HashSet<_> = early.map(|new| new.path).collect();
        let paths = programs.into_iter().map(|file| file.path.as_str());
        paths.filter(|path| !loaded.contains_key(path) && !early.contains(path)).collect()
    }

    fn add_changed_code(&mut self) {
        let parsed = map_changes(self.changes, |change| {
            let (before, after) = change.contents();
            match change.new() {
                Some(file) if before != after || change.old_path().is_some() => self.new.code_for_review(file, None),
                _ => Ok(None),
            }
        });
        for (change, parsed) in self.changes.iter().zip(parsed) {
            if let Some(parsed) = parsed.transpose() {
                self.add_code(*change, parsed);
            }
        }
    }

    /// Examines each file in the language of whatever runs it.
    fn add_loaded_files<'u>(&mut self, uses: impl Fn() -> &'u Uses<'u>) {
        let has_python = self.new.files.files().iter().any(|file| file.path.ends_with(".py"));
        for &change in self.changes {
            let Some(file) = change.new() else { continue };
            let as_python = self.facts.also_as_python(file);
            let may_be_python = has_python && as_python.is_none();
            if let Some(parsed) = as_python {
                self.add_code(change, parsed);
            }
            for &loader in if may_be_python { &[Loader::Node, Loader::Python][..] } else { &[Loader::Node] } {
                let is_run = || uses().edge_to(&file.path).is_some_and(|edge| edge.is_run_by(loader));
                if self.facts.is_unexamined_for(file, loader) && is_run() {
                    self.add_code(change, self.facts.code_for(file, loader));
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
