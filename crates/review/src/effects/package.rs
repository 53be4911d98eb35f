//! One release's files as modules, each parsed and scanned when it is first needed.

use std::sync::OnceLock;

use shipdiff_archive::{File, Snapshot};

use super::scan::{self, Scan};
use crate::{
    facts::{Code, Facts, resolve},
    flow::Flow,
    program::{Detail, references::Loader},
};

/// A file's place in its snapshot. Further ones are for files that are code in a second language.
pub(super) type ModuleId = u32;

struct Module<'a> {
    file: &'a File,
    code: OnceLock<Option<Code>>,
    scan: OnceLock<Scan>,
}

pub(super) struct Package<'a> {
    pub files: &'a Snapshot,
    facts: &'a Facts<'a>,
    modules: Vec<Module<'a>>,
}

impl<'a> Module<'a> {
    fn new(file: &'a File) -> Self {
        Self { file, code: OnceLock::new(), scan: OnceLock::new() }
    }
}

impl<'a> Package<'a> {
    pub fn new(files: &'a Snapshot, facts: &'a Facts<'a>) -> Self {
        Self { files, facts, modules: files.files().iter().map(Module::new).collect() }
    }

    /// Says which code a file holds, since what loads it can decide its language.
    pub fn add_code(&mut self, path: &str, code: &Code) -> Option<ModuleId> {
        let id = self.id_of(path)?;
        let Err(code) = self.modules[id as usize].code.set(Some(code.clone())) else { return Some(id) };
        self.modules.push(Module { code: code.into(), ..Module::new(self.file(id)) });
        Some(self.modules.len() as ModuleId - 1)
    }

    pub fn id_of(&self, path: &str) -> Option<ModuleId> {
        self.files.files().element_offset(self.files.file(path)?).map(|index| index as ModuleId)
    }

    pub fn file(&self, id: ModuleId) -> &'a File {
        self.modules[id as usize].file
    }

    pub fn code(&self, id: ModuleId) -> Option<&Code> {
        let module = &self.modules[id as usize];
        module.code.get_or_init(|| self.facts.code(module.file, Detail::default()).ok().flatten()).as_ref()
    }

    pub fn flow(&self, id: ModuleId) -> Option<&Flow> {
        self.code(id).map(|code| &code.program.flow).filter(|flow| !flow.functions.is_empty())
    }

    pub fn is_python(&self, id: ModuleId) -> bool {
        self.code(id).is_some_and(|code| code.dialect.is_python())
    }

    /// Scanning hands no work to other threads, so a thread that waits for it cannot be the one that it waits for.
    pub fn scan(&self, id: ModuleId) -> &Scan {
        self.modules[id as usize].scan.get_or_init(|| scan::scan(self, id))
    }

    /// The file that `name` loads when `importer` imports it.
    pub fn resolve(&self, importer: ModuleId, name: &str) -> Option<ModuleId> {
        let path = &self.file(importer).path;
        if self.is_python(importer) {
            return self.id_of(&resolve::import(self.files, path, Loader::Python, name)?.path);
        }
        // TypeScript imports `a.ts` as `a.js`.
        let as_source = || resolve::script(self.files, path, name.strip_suffix(".js")?);
        self.id_of(&resolve::script(self.files, path, name).or_else(as_source)?.path)
    }

    /// For a package's `__init__.py`, the module of this name in its folder.
    pub fn submodule(&self, package: ModuleId, name: &str) -> Option<ModuleId> {
        let folder = self.file(package).path.strip_suffix("__init__.py")?;
        ["/__init__.py", ".py"].iter().find_map(|ending| self.id_of(&format!("{folder}{name}{ending}")))
    }
}
