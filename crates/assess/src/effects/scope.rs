//! Which modules can differ in what they do: those that changed, and those that import one.
//!
//! Any other module reads the same files in both releases, and so has the same sites and edges.

use foldhash::{HashMap, HashSet};
use shipdiff_analysis::{graph::Import, id::ModuleId, modules::is_shell_script, release::Release};
use shipdiff_archive::File;
use shipdiff_diff::Change;
use shipdiff_syntax::module::{Dialect, Loader};

pub struct Scope<'a> {
    pub old: Part,
    pub new: Part,
    /// By its old path, where each renamed file went.
    moves: HashMap<&'a str, &'a str>,
    /// The paths of all the changes, code or not.
    pub changed_paths: HashSet<&'a str>,
}

/// One release's modules, each list in order.
#[derive(Default)]
pub struct Part {
    pub changed: Vec<ModuleId>,
    pub importers: Vec<ModuleId>,
}

impl Part {
    pub fn has(&self, module: ModuleId) -> bool {
        self.changed.binary_search(&module).is_ok() || self.importers.binary_search(&module).is_ok()
    }

    pub fn modules(&self) -> impl Iterator<Item = ModuleId> {
        self.changed.iter().chain(&self.importers).copied()
    }
}

impl<'a> Scope<'a> {
    /// `code` has each change that is code, once for each language that it is loaded in.
    pub fn new(old: &Release, new: &Release, changes: &[Change<'a>], code: &[(Change<'a>, Loader)]) -> Self {
        let (mut before, mut after) = (Part::default(), Part::default());
        let scripts = changes.iter().filter(|change| change.new().is_some_and(is_shell_script));
        for (change, loader) in code.iter().copied().chain(scripts.map(|change| (*change, Loader::Shell))) {
            after.changed.extend(new.modules.id(change.path(), loader));
            before.changed.extend(change.old().and_then(|file| old.modules.id(&file.path, loader)));
        }
        for removed in changes.iter().filter(|change| change.new().is_none()) {
            before.changed.extend(own_module(old, removed.file()));
        }

        let changed_paths: HashSet<_> = changes.iter().map(|change| change.path()).collect();
        // A file that is added or removed, or a manifest, can make the same words load something else.
        let is_redirected = |importer: &File, import: &Import| {
            let before = old.modules.resolve(&importer.path, import.way, &import.name);
            before.map(|file| &file.path) != import.found.map(|file| &file.path)
        };
        if !changes.is_empty() {
            for importer in new.importers_of(&changed_paths, is_redirected) {
                after.importers.extend(own_module(new, importer));
                before.importers.extend(own_module(old, importer));
            }
        }
        before.changed.sort_unstable();
        after.changed.sort_unstable();
        let moves = changes.iter().filter_map(|change| Some((change.old_path()?, change.path()))).collect();
        Self { old: before, new: after, moves, changed_paths }
    }

    /// Leaves out the importers at the paths for which `is_idle` holds. Nothing runs them, and they have not changed.
    pub fn without_importers(mut self, old: &Release, new: &Release, is_idle: impl Fn(&str) -> bool) -> Self {
        self.old.importers.retain(|module| !is_idle(&old.modules.file(*module).path));
        self.new.importers.retain(|module| !is_idle(&new.modules.file(*module).path));
        self
    }

    /// For each renamed file, its new path and its old one.
    pub fn renames(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.moves.iter().map(|(old, new)| (*new, *old))
    }

    /// The path that a file of the old release has in the new one.
    pub fn new_path<'p>(&self, old_path: &'p str) -> &'p str
    where
        'a: 'p,
    {
        self.moves.get(old_path).copied().unwrap_or(old_path)
    }
}

fn own_module(release: &Release, file: &File) -> Option<ModuleId> {
    match Dialect::of(file)? {
        dialect if dialect.is_declarations() => None,
        dialect => release.modules.id(&file.path, dialect.loader()),
    }
}
