//! The evaluator's only way to a release, which notes all that it is asked.

use std::cell::RefCell;

use foldhash::{HashMap, HashSet};
use shipdiff_archive::{File, Snapshot};
use shipdiff_syntax::{flow::Flow, module::Loader};

use crate::{
    id::ModuleId,
    modules::{Modules, is_json_name},
    reads::{Reads, Resolution},
    resolve::way::Way,
    words::files_in_command,
};

pub struct Reader<'p> {
    modules: &'p Modules<'p>,
    /// Whether it finds no other file, so that what is worked out depends on one file alone.
    is_confined: bool,
    files: RefCell<HashSet<ModuleId>>,
    resolutions: RefCell<HashMap<(ModuleId, Way, String), Option<ModuleId>>>,
    paths: RefCell<HashMap<String, bool>>,
}

impl<'p> Reader<'p> {
    pub fn new(modules: &'p Modules<'p>) -> Self {
        let (files, resolutions, paths) = Default::default();
        Self { modules, is_confined: false, files, resolutions, paths }
    }

    pub fn confined(modules: &'p Modules<'p>) -> Self {
        Self { is_confined: true, ..Self::new(modules) }
    }

    /// For naming modules, which is no read.
    pub(crate) fn snapshot(&self) -> &'p Snapshot {
        self.modules.files
    }

    pub fn path(&self, id: ModuleId) -> &'p str {
        &self.modules.file(id).path
    }

    pub fn file(&self, id: ModuleId) -> &'p File {
        self.files.borrow_mut().insert(id);
        self.modules.file(id)
    }

    pub fn flow(&self, id: ModuleId) -> Option<&'p Flow> {
        self.files.borrow_mut().insert(id);
        self.modules.flow(id)
    }

    /// The text that the offsets of the module's flow are in.
    pub fn text(&self, id: ModuleId) -> &'p [u8] {
        self.files.borrow_mut().insert(id);
        self.modules.code(id).map_or(&[], |code| &code.text)
    }

    pub fn is_json(&self, id: ModuleId) -> bool {
        is_json_name(self.modules.file(id))
    }

    /// The module that `name` loads when `importer` imports it.
    pub fn resolve(&self, importer: ModuleId, is_require: bool, name: &str) -> Option<ModuleId> {
        if self.is_confined {
            return None;
        }
        let way = match importer.loader {
            Loader::Python => Way::Python,
            _ if is_require => Way::Require,
            _ => Way::Import,
        };
        let resolve = || self.modules.id(&self.modules.resolve(self.path(importer), way, name)?.path, importer.loader);
        *self.resolutions.borrow_mut().entry((importer, way, name.to_owned())).or_insert_with(resolve)
    }

    pub fn find(&self, path: &str, loader: Loader) -> Option<ModuleId> {
        if self.is_confined {
            return None;
        }
        let found = self.modules.id(path, loader);
        self.paths.borrow_mut().insert(path.to_owned(), found.is_some());
        found
    }

    /// For a package's `__init__.py`, the module of this name in its folder.
    pub fn submodule(&self, package: ModuleId, name: &str) -> Option<ModuleId> {
        let folder = self.path(package).strip_suffix("__init__.py")?;
        ["/__init__.py", ".py"].iter().find_map(|ending| self.find(&format!("{folder}{name}{ending}"), Loader::Python))
    }

    /// The modules that a command in the module `home` starts.
    pub fn started_by(&self, command: &str, home: ModuleId) -> Vec<ModuleId> {
        let look_up = |path: &str| self.find(path, Loader::Shell).map(|id| self.file(id));
        let named = files_in_command(command, [self.path(home), ""], look_up);
        named.into_iter().filter_map(|(file, interpreter)| self.modules.started(file, interpreter)).collect()
    }

    pub fn into_reads(self) -> Reads {
        let (modules, mut resolutions) = (self.modules, Vec::new());
        for ((importer, way, name), found) in self.resolutions.into_inner() {
            let path = |id: ModuleId| modules.file(id).path.clone();
            resolutions.push(Resolution { importer: path(importer), way, name, found: found.map(path) });
        }
        let files = self.files.into_inner().into_iter().map(|id| modules.key(id).clone()).collect();
        Reads { files, resolutions, paths: self.paths.into_inner().into_iter().collect() }
    }
}

impl Reads {
    /// Whether a reader of these modules would have been given the same answers.
    pub fn hold_for(&self, modules: &Modules) -> bool {
        let resolves_alike = |Resolution { importer, way, name, found }: &Resolution| {
            modules.resolve(importer, *way, name).map(|file| &file.path) == found.as_ref()
        };
        self.files.iter().all(|key| modules.has(key))
            && self.paths.iter().all(|(path, was_found)| modules.files.file(path).is_some() == *was_found)
            && self.resolutions.iter().all(resolves_alike)
    }
}
