//! One release's files as modules, each parsed when it is first needed.

use std::sync::{Arc, OnceLock};

use shipdiff_archive::{File, Snapshot};
use shipdiff_diff::{extension, is_binary};
use shipdiff_syntax::{
    flow::Flow,
    module::{Dialect, Failure, Loader},
};

use crate::{
    facts::{code::Code, store::Facts},
    id::{FileKey, ModuleId},
    resolve::{
        node::{Lookup, NodeResolver},
        python::resolve_python,
        way::{Way, is_relative},
    },
};

pub struct Modules<'a> {
    pub files: &'a Snapshot,
    pub facts: &'a Facts,
    name: &'a str,
    has_bundled_packages: bool,
    resolver: OnceLock<NodeResolver>,
    /// By file. Most files of a large package are never asked about.
    slots: Vec<OnceLock<Box<Slot>>>,
}

struct Slot {
    key: FileKey,
    as_script: OnceLock<Result<Option<Code>, Failure>>,
    as_python: OnceLock<Result<Option<Code>, Failure>>,
    as_json: OnceLock<Option<Arc<Flow>>>,
}

impl<'a> Modules<'a> {
    pub fn new(name: &'a str, files: &'a Snapshot, facts: &'a Facts) -> Self {
        let has_bundled_packages = files.files().iter().any(|file| file.path.contains("node_modules/"));
        let slots = files.files().iter().map(|_| OnceLock::new()).collect();
        Self { files, facts, name, has_bundled_packages, resolver: OnceLock::new(), slots }
    }

    pub fn id(&self, path: &str, loader: Loader) -> Option<ModuleId> {
        Some(ModuleId::new(self.files.position(path)?, path, loader))
    }

    /// The module that a file is when it is started: by `interpreter`, or else by itself.
    pub fn started(&self, file: &File, interpreter: Option<Loader>) -> Option<ModuleId> {
        let loader = match (Dialect::of(file), interpreter) {
            (Some(dialect), _) => dialect.loader(),
            (None, Some(interpreter)) => interpreter,
            (None, None) if is_shell_script(file) => Loader::Shell,
            (None, None) => return None,
        };
        self.id(&file.path, loader)
    }

    pub fn file(&self, id: ModuleId) -> &'a File {
        &self.files.files()[id.file as usize]
    }

    /// Whether it is read by type checkers alone.
    pub fn is_stub(&self, id: ModuleId) -> bool {
        matches!(Dialect::of(self.file(id)), Some(Dialect::Declarations | Dialect::PythonStub))
    }

    pub(crate) fn key(&self, id: ModuleId) -> &FileKey {
        &self.slot(id).key
    }

    /// Whether this very file is among them.
    pub(crate) fn has(&self, key: &FileKey) -> bool {
        self.id(&key.path, Loader::Node).is_some_and(|id| self.key(id) == key)
    }

    fn slot(&self, id: ModuleId) -> &Slot {
        self.slots[id.file as usize].get_or_init(|| {
            let key = self.facts.key_of(self.file(id));
            Box::new(Slot { key, as_script: OnceLock::new(), as_python: OnceLock::new(), as_json: OnceLock::new() })
        })
    }

    /// `None` if the file can do nothing in its loader's language. The error says why it could not be parsed.
    pub(crate) fn parsed(&self, id: ModuleId) -> Result<Option<&Code>, &Failure> {
        let slot = match id.loader {
            Loader::Node => &self.slot(id).as_script,
            Loader::Python => &self.slot(id).as_python,
            Loader::Shell => return Ok(None),
        };
        let parse = || {
            let file = self.file(id);
            match self.facts.code(file)? {
                Some(code) if code.dialect.loader() == id.loader => Ok(Some(code)),
                _ if self.facts.is_unexamined_for(file, id.loader) => self.facts.code_for(file, id.loader).map(Some),
                _ => Ok(None),
            }
        };
        slot.get_or_init(parse).as_ref().map(Option::as_ref)
    }

    pub fn code(&self, id: ModuleId) -> Option<&Code> {
        self.parsed(id).ok()?
    }

    /// That of the module's code, or of the JSON that it is.
    pub(crate) fn flow(&self, id: ModuleId) -> Option<&Flow> {
        match self.code(id) {
            Some(code) => Some(&code.module.flow).filter(|flow| !flow.functions.is_empty()),
            None if is_json_name(self.file(id)) => {
                self.slot(id).as_json.get_or_init(|| self.facts.json(&self.file(id).contents)).as_deref()
            }
            None => None,
        }
    }

    /// The file that `name` loads when the file at `importer` imports it.
    pub fn resolve(&self, importer: &str, way: Way, name: &str) -> Option<&'a File> {
        if way == Way::Python {
            return resolve_python(self.files, importer, name);
        }
        self.find_script(importer, name, Lookup { is_require: way == Way::Require, is_for_types: false })
    }

    /// The file that TypeScript reads for `name`.
    pub fn resolve_types(&self, importer: &str, way: Way, name: &str) -> Option<&'a File> {
        let found = self.find_script(importer, name, Lookup { is_require: way == Way::Require, is_for_types: true })?;
        matches!(Dialect::of(found)?, Dialect::Declarations | Dialect::TypeScript | Dialect::Tsx).then_some(found)
    }

    fn find_script(&self, importer: &str, name: &str, lookup: Lookup) -> Option<&'a File> {
        // Most specifiers name other packages, and the resolver would look for each in every folder.
        let may_be_own =
            is_relative(name) || name.starts_with('#') || name.starts_with(self.name) || self.has_bundled_packages;
        if !may_be_own {
            return None;
        }
        let resolver = self.resolver.get_or_init(|| NodeResolver::new(self.name, self.files));
        Some(&self.files.files()[resolver.resolve(importer, name, lookup)?])
    }

    /// The file that a relative `specifier` in the script at `importer` loads.
    pub fn resolve_relative(&self, importer: &str, specifier: &str) -> Option<&'a File> {
        if !is_relative(specifier) {
            return None;
        }
        self.resolve(importer, Way::Require, specifier)
    }

    pub(crate) fn has_bundled_packages(&self) -> bool {
        self.has_bundled_packages
    }
}

pub fn is_json_name(file: &File) -> bool {
    extension(&file.path) == "json"
}

/// Whether a file that a command names could be run by a shell.
pub fn is_shell_script(file: &File) -> bool {
    let is_named = matches!(extension(&file.path), "" | "sh" | "bash" | "zsh" | "bat" | "cmd" | "ps1");
    (is_named || file.contents.starts_with(b"#!"))
        && Dialect::of(file).is_none()
        && !is_binary(&file.path, &file.contents)
}
