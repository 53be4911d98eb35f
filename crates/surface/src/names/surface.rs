//! Follows names from file to file.

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use shipdiff_analysis::{Way, facts::Facts, is_relative, release::Release};
use shipdiff_archive::File;
use shipdiff_syntax::{
    module::Dialect,
    outline::{Kind, ROOT, Reference, Root},
};

use super::{
    members::Members,
    python::Modules,
    source::{Def, DefKey, Source},
    symbol::{Outside, Symbol},
};

const MAX_FILE_BYTES: usize = 16 << 20;
/// How many aliases and bases may be followed one from another.
const MAX_DEPTH: usize = 100;
/// How many names may be looked at in one release, under one condition.
const MAX_STEPS: usize = 4_000_000;
/// Of the declarations that merge into one name.
const MAX_DEFINITIONS: usize = 500;

/// How imports find their files.
#[derive(Clone)]
pub enum Mode<'a> {
    Script { way: Way, is_typed: bool },
    Python(Rc<Modules<'a>>),
}

pub struct Surface<'r, 'a> {
    pub release: &'r Release<'a>,
    pub mode: Mode<'a>,
    sources: RefCell<HashMap<&'a str, Option<Rc<Source<'a>>>>>,
    ambient: OnceCell<BTreeMap<String, Vec<Def<'a>>>>,
    pub(super) members: RefCell<HashMap<Vec<DefKey<'a>>, Rc<Members<'a>>>>,
    /// The aliases that are being followed.
    open: RefCell<Vec<DefKey<'a>>>,
    steps: Cell<usize>,
    depth: Cell<usize>,
    /// What could not be followed, in words.
    pub gaps: RefCell<BTreeSet<String>>,
}

impl<'r, 'a> Surface<'r, 'a> {
    pub fn new(release: &'r Release<'a>, mode: Mode<'a>) -> Self {
        let (sources, ambient, members, open, steps, depth, gaps) = Default::default();
        Self { release, mode, sources, ambient, members, open, steps, depth, gaps }
    }

    pub fn is_python(&self) -> bool {
        matches!(self.mode, Mode::Python(_))
    }

    pub fn note_gap(&self, gap: String) {
        self.gaps.borrow_mut().insert(gap);
    }

    /// Whether that many more steps are allowed.
    pub fn spend(&self, steps: usize) -> bool {
        let spent = self.steps.replace(self.steps.get() + steps);
        if spent <= MAX_STEPS && spent + steps > MAX_STEPS {
            self.note_gap("it has more names than are compared".to_owned());
        }
        spent + steps <= MAX_STEPS
    }

    /// Runs `work` unless a limit is reached.
    pub(super) fn bounded<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        if self.depth.get() == MAX_DEPTH {
            self.note_gap(format!("some re-exports or base types go more than {MAX_DEPTH} deep"));
            return None;
        }
        self.depth.set(self.depth.get() + 1);
        let result = self.spend(1).then(work);
        self.depth.set(self.depth.get() - 1);
        result
    }

    fn source(&self, file: &'a File) -> Option<Rc<Source<'a>>> {
        let read = || {
            let (dialect, path) = (Dialect::of(file)?, file.path.as_str());
            if file.contents.len() > MAX_FILE_BYTES {
                self.note_gap(format!("{path} is over the limit of {} MiB", MAX_FILE_BYTES >> 20));
                return None;
            }
            let outlined = self.release.facts.outline(dialect, file);
            let (outline, text) =
                outlined.inspect_err(|failure| self.note_gap(format!("{path} was not read: {failure}"))).ok()?;
            if outline.is_cut {
                self.note_gap(format!("{path} has types that are nested too deeply to be compared whole"));
            }
            Some(Rc::new(Source { path, outline, text, line_starts: OnceCell::new() }))
        };
        self.sources.borrow_mut().entry(&file.path).or_insert_with(read).clone()
    }

    /// What importing the file gives.
    pub fn module(&self, file: &'a File) -> Symbol<'a> {
        self.source(file).map_or(Symbol::outside(Outside::Unread), |source| self.expand(&Def { source, id: ROOT }))
    }

    pub fn python_module(&self, modules: &Modules<'a>, name: &str) -> Option<Symbol<'a>> {
        let symbol = modules.files.get(name)?.map(|file| self.module(file)).unwrap_or_default();
        Some(Symbol { package: Some(name.to_owned()), ..symbol })
    }

    /// The modules that `entry` declares by name, itself or in the files that it brings along.
    pub fn ambient_modules(&self, entry: &'a File) -> &BTreeMap<String, Vec<Def<'a>>> {
        self.ambient.get_or_init(|| {
            let (mut modules, mut seen, mut pending) = (BTreeMap::<_, Vec<_>>::new(), HashSet::default(), vec![entry]);
            while let Some(file) = pending.pop() {
                let Some(source) = seen.insert(&file.path).then(|| self.source(file)).flatten() else { continue };
                for (name, id) in &source.outline.ambient {
                    modules.entry(name.clone()).or_default().push(Def { source: source.clone(), id: *id });
                }
                let included = source.outline.includes.iter().filter(|name| is_relative(name));
                let included: Vec<_> = included
                    .filter_map(|name| self.release.modules.resolve_types(&file.path, Way::Import, name))
                    .collect();
                outline_ahead(self.release.facts, &included);
                pending.extend(included);
            }
            modules
        })
    }

    fn import(&self, importer: &'a str, specifier: &str) -> Symbol<'a> {
        let modules = &self.release.modules;
        let found = match &self.mode {
            Mode::Python(table) => self.python_module(table, &table.absolute(importer, specifier)),
            Mode::Script { .. } if let Some(defs) = self.ambient.get().and_then(|all| all.get(specifier)) => {
                Some(self.expand_all(defs))
            }
            Mode::Script { way, is_typed } => {
                let declarations = is_typed.then(|| modules.resolve_types(importer, *way, specifier)).flatten();
                declarations.or_else(|| modules.resolve(importer, *way, specifier)).map(|file| self.module(file))
            }
        };
        let is_own = matches!(&self.mode, Mode::Python(table) if table.has_package_of(specifier));
        let outside = if is_own || specifier.starts_with('.') { Outside::Missing } else { Outside::Foreign };
        found.unwrap_or_else(|| Symbol::outside(outside(specifier.to_owned())))
    }

    pub fn expand_all(&self, defs: &[Def<'a>]) -> Symbol<'a> {
        let mut symbol = Symbol::default();
        defs.iter().take(MAX_DEFINITIONS).for_each(|def| symbol.absorb(self.expand(def)));
        let mut seen = HashSet::default();
        symbol.defs.retain(|def| defs.len() == 1 || seen.insert(def.key()));
        symbol
    }

    fn expand(&self, def: &Def<'a>) -> Symbol<'a> {
        let Some(target) = &def.refers_to else { return Symbol { defs: vec![def.clone()], ..Symbol::default() } };
        if self.open.borrow().contains(&def.key()) {
            // `from . import a` in a package means its submodule, and a script may read back what it exports.
            if def.kind == Kind::Alias && !self.is_python() {
                self.note_gap(format!("{} re-exports a name in a circle", def.source.path));
            }
            return Symbol {
                defs: Vec::from_iter((def.kind == Kind::Module).then(|| def.clone())),
                ..Symbol::outside(Outside::Unread)
            };
        }
        self.open.borrow_mut().push(def.key());
        let mut symbol = self.follow(def, target);
        self.open.borrow_mut().pop();
        let adds_something = def.deprecated.is_some() || !def.members.is_empty() || !def.bases.is_empty();
        if adds_something || def.kind == Kind::Module || symbol.defs.is_empty() {
            symbol.defs.push(def.clone());
        }
        symbol
    }

    /// What a reference that is written in the file of `at` means.
    pub fn follow(&self, at: &Def<'a>, reference: &Reference) -> Symbol<'a> {
        let work = || {
            let start = match &reference.root {
                Root::Definition(id) => self.expand(&at.sibling(*id)),
                Root::Module(specifier) => self.import(at.source.path, specifier),
                Root::Name(scope, name) => match at.source.outline.look_up(*scope, name) {
                    Some(ids) => self.expand_all(&ids.iter().map(|id| at.sibling(*id)).collect::<Vec<_>>()),
                    None => self.starred(at, name).unwrap_or_else(|| Symbol::outside(Outside::Foreign(name.clone()))),
                },
            };
            reference.members.iter().fold(start, |owner, name| {
                self.member(&owner, name).unwrap_or_else(|| self.unseen_member(&owner, name))
            })
        };
        self.bounded(work).unwrap_or_else(|| Symbol::outside(Outside::Unread))
    }

    fn unseen_member(&self, owner: &Symbol<'a>, name: &str) -> Symbol<'a> {
        Symbol::outside(match (&owner.outside, &owner.defs[..]) {
            (Some(Outside::Foreign(owner)), _) => Outside::Foreign(format!("{owner}.{name}")),
            (None, [module]) if module.kind == Kind::Module && self.members(owner).are_all_in_sight() => {
                Outside::Missing(format!("{}: {name}", module.source.path))
            }
            (other, _) => other.clone().unwrap_or(Outside::Unread),
        })
    }

    /// In Python, `import *` gives a module names of its own.
    fn starred(&self, at: &Def<'a>, name: &str) -> Option<Symbol<'a>> {
        let root = at.sibling(ROOT);
        (self.is_python() && !root.bases.is_empty()).then(|| self.member(&self.expand(&root), name))?
    }

    pub fn member(&self, owner: &Symbol<'a>, name: &str) -> Option<Symbol<'a>> {
        let members = self.members(owner);
        let found =
            members.named.get(name).filter(|entry| !entry.defs.is_empty()).map(|entry| self.expand_all(&entry.defs));
        match (&self.mode, &owner.package) {
            _ if found.as_ref().is_some_and(|found| found.outside.is_none()) => found,
            (Mode::Python(modules), Some(package)) => {
                self.python_module(modules, &format!("{package}.{name}")).or(found)
            }
            // To `import`, the default of a CommonJS module is all of it.
            (Mode::Script { .. }, _) if name == "default" && found.is_none() && is_common(owner) => Some(owner.clone()),
            _ => found,
        }
    }
}

/// Parses the files on all threads, which following names cannot use.
pub fn outline_ahead(facts: &Facts, files: &[&File]) {
    let small = files.par_iter().filter(|file| file.contents.len() <= MAX_FILE_BYTES);
    small.for_each(|file| drop(Dialect::of(file).map(|dialect| facts.outline(dialect, file))));
}

fn is_common(module: &Symbol) -> bool {
    module.defs.iter().any(|def| def.kind == Kind::Module && (def.refers_to.is_some() || !def.source.outline.is_module))
}
