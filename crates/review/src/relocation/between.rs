//! Finds the definitions that leave one file and arrive in another, where every name in them means the same.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::bytes::Regex;
use shipdiff_archive::{File, Snapshot};
use shipdiff_diff::extension;

use super::{
    MIN_LINES, Module, Pair, Relocations,
    spellings::{self, Spellings},
};
use crate::{
    Subject,
    facts::resolve,
    program::{
        Dialect,
        definitions::{Binding, Definition, TopLevel},
    },
    source_map,
};

/// A name that more files spell is not looked into, which keeps the work linear.
const MAX_SPELLINGS: usize = 64;

static TAKES_ALL_NAMES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\bimport[\s\\]*\*\s*(?:[#;]|(?m:$))|\bexport\s*(\*\s*(from|/)|/[/*])")
        .expect("the pattern is valid")
});

/// A definition, on one side of one change.
#[derive(Clone, Copy)]
struct Place<'m, 'a> {
    pair: &'m Pair<'a>,
    module: &'m Module<'a>,
    statement: &'m TopLevel,
    definition: &'m Definition,
}

struct Move<'m, 'a> {
    from: Place<'m, 'a>,
    to: Place<'m, 'a>,
}

pub(super) fn find<'a>(subject: &Subject<'a>, pairs: &[Pair<'a>], found: &mut Relocations<'a>) {
    let moves = same_texts(pairs);
    if moves.is_empty() {
        return;
    }
    let package = Package::new(subject, &moves);
    for moved in proved(&moves, &package) {
        let Move { from, to } = moved;
        let (name, [old_line, new_line]) =
            (moved.name(), [from, to].map(|at| at.module.own_lines(at.statement).start + 1));
        let source = found.of_mut(from.pair);
        source.left.push(from.module.spaced_lines(from.statement));
        let lost = if moved.leaves_exports() { ", and can no longer be imported from here" } else { "" };
        source.notes.push(format!("`{name}` moved from line {old_line} to {}:{new_line}{lost}.", to.module.file.path));
        let exported = if to.module.definitions.exports.contains(name) { ", and is exported" } else { "" };
        let target = found.of_mut(to.pair);
        target.arrived.push(to.module.spaced_lines(to.statement));
        target
            .notes
            .push(format!("`{name}` moved from {}:{old_line} to line {new_line}{exported}.", from.module.file.path));
    }
}

/// The texts that exactly one file loses, and exactly one gains.
fn same_texts<'m, 'a>(pairs: &'m [Pair<'a>]) -> Vec<Move<'m, 'a>> {
    let (mut places, mut order) = (HashMap::<&[u8], [Vec<Place>; 2]>::default(), Vec::new());
    for pair in pairs {
        for (side, (module, other)) in [(&pair.old, &pair.new), (&pair.new, &pair.old)].into_iter().enumerate() {
            let Some(module) = module else { continue };
            for (statement, definition) in module.defined() {
                let binding = other.as_ref().and_then(|other| other.definitions.bindings.get(&definition.name));
                if binding != Some(&Binding::Other) && module.own_lines(statement).len() >= MIN_LINES {
                    let text = module.text(statement);
                    places.entry(text).or_default()[side].push(Place { pair, module, statement, definition });
                    order.extend((side == 0).then_some(text));
                }
            }
        }
    }
    let as_move = |text| match &places[text] {
        [gone, new] if gone.len() == 1 && new.len() == 1 => Some(Move { from: gone[0], to: new[0] }),
        _ => None,
    };
    order.into_iter().filter_map(as_move).collect()
}

/// The moves that hold, given that those of the definitions that they use do.
fn proved<'v, 'm, 'a>(moves: &'v [Move<'m, 'a>], package: &Package) -> Vec<&'v Move<'m, 'a>> {
    let route = |moved: &Move<'m, 'a>| (moved.from.pair.change.path(), moved.to.pair.change.path());
    let by_name: HashMap<_, usize> =
        moves.iter().zip(0..).map(|(moved, index)| ((route(moved), moved.name()), index)).collect();
    let (mut users, mut failed) = (vec![Vec::new(); moves.len()], Vec::new());
    for (index, moved) in moves.iter().enumerate() {
        let mut holds = moved.keeps_its_place(package);
        for name in &moved.from.definition.outside {
            match by_name.get(&(route(moved), name.as_str())) {
                Some(companion) => users[*companion].push(index),
                None => holds &= moved.means_the_same(name, package),
            }
        }
        failed.extend((!holds).then_some(index));
    }
    let mut is_failed = vec![false; moves.len()];
    while let Some(index) = failed.pop() {
        if !std::mem::replace(&mut is_failed[index], true) {
            failed.extend(&users[index]);
        }
    }
    moves.iter().zip(is_failed).filter(|(_, is_failed)| !is_failed).map(|(moved, _)| moved).collect()
}

impl<'m> Move<'m, '_> {
    fn name(&self) -> &'m str {
        &self.from.definition.name
    }

    /// Whether the text is read alike in both files, and its name goes on meaning it and nothing else.
    fn keeps_its_place(&self, package: &Package) -> bool {
        let (from, to) = (self.from.module, self.to.module);
        let is_read_alike =
            extension(&from.file.path) == extension(&to.file.path) && from.definitions.modes == to.definitions.modes;
        is_read_alike
            && self.from.definition.is_portable
            && self.to.definition.is_portable
            && self.is_not_missed(package)
            && self.replaces_nothing(package)
    }

    /// Whether its old file stays, and no longer offers it to other packages.
    fn leaves_exports(&self) -> bool {
        let has = |module: &Module| match module.is_python {
            true => module.definitions.bindings.contains_key(self.name()),
            false => module.definitions.exports.contains(self.name()),
        };
        has(self.from.module) && self.from.pair.new.as_ref().is_some_and(|rest| !has(rest))
    }

    /// Whoever took the name from its old file must not get a builtin, a fallback or a namesake instead.
    fn is_not_missed(&self, package: &Package) -> bool {
        let (name, from, to) = (self.name(), self.from.module, self.to.module);
        let Some(rest) = &self.from.pair.new else { return true };
        let is_reachable = if rest.definitions.bindings.contains_key(name) {
            package.imports(package.new, rest, name, to)
        } else if rest.definitions.forwards.contains(name) {
            // `export { name } from` is a line that is shown.
            to.definitions.exports_own(name) && !rest.definitions.globals.contains(name)
        } else {
            !rest.definitions.globals.contains(name)
        };
        let is_spelled_only_there = || matches!(package.spelled_now.of(name), [only] if *only == to.file.path);
        let is_private = !from.is_python && !from.definitions.exports.contains(name);
        let is_kept = is_private || !self.leaves_exports();
        is_reachable && (is_kept || is_spelled_only_there())
    }

    fn replaces_nothing(&self, package: &Package) -> bool {
        let (name, to) = (self.name(), self.to.module);
        let is_public = to.is_python || to.definitions.exports.contains(name);
        let was_free = |before: &Module| match before.definitions.bindings.get(name) {
            Some(_) => package.imports(package.old, before, name, self.from.module),
            None => {
                !before.definitions.globals.contains(name)
                    && !before.definitions.exports.contains(name)
                    && !(is_public && self.was_looked_for(before, package))
            }
        };
        !has_submodule(package.new, to, name)
            && self
                .to
                .pair
                .old
                .as_ref()
                .is_none_or(|before| was_free(before) && !(is_public && package.takes_all_names))
    }

    /// Whether some file could have asked `target` for the name, and done without it.
    fn was_looked_for(&self, target: &Module, package: &Package) -> bool {
        let files = package.spelled_before.of(self.name());
        let names_target = package.spelled_before.of(spellings::module_word(&target.file.path));
        let may_ask = |path: &&str| {
            *path == target.file.path
                || (*path != self.from.module.file.path && names_target.binary_search(path).is_ok())
        };
        files.len() > MAX_SPELLINGS || files.iter().any(may_ask)
    }

    fn means_the_same(&self, name: &str, package: &Package) -> bool {
        let (from, to) = (self.from.module, self.to.module);
        match (from.definitions.bindings.get(name), to.definitions.bindings.get(name)) {
            (None, None) => !has_submodule(package.old, from, name) && !has_submodule(package.new, to, name),
            (
                Some(Binding::Import { module: before, name: ours }),
                Some(Binding::Import { module: after, name: theirs }),
            ) => {
                let source = package.source(package.old, from, before);
                ours == theirs && source.is_some() && source == package.source(package.new, to, after)
            }
            _ => false,
        }
    }
}

/// Importing a package's module binds its name in the package.
fn has_submodule(package: &Snapshot, module: &Module, name: &str) -> bool {
    let has = |folder: &str| {
        [".py", "/__init__.py"].iter().any(|end| package.file(&format!("{folder}{name}{end}")).is_some())
    };
    module.file.path.strip_suffix("__init__.py").is_some_and(has)
}

/// What an import names, in terms that do not depend on the file that has it.
#[derive(PartialEq)]
enum Source {
    Path(String),
    Other(String),
}

struct Package<'a> {
    old: &'a Snapshot,
    new: &'a Snapshot,
    /// Of the definitions that may have moved, and of the modules that they arrive in.
    spelled_before: Spellings<'a>,
    spelled_now: Spellings<'a>,
    /// Whether some module takes all the names of another, so that a new one can replace one of its own.
    takes_all_names: bool,
    /// Whether a bare specifier, or the kind of a module, can depend on its folder.
    has_inner_packages: bool,
}

impl<'a> Package<'a> {
    fn new(subject: &Subject<'a>, moves: &[Move<'a, '_>]) -> Self {
        let is_code = |file: &&File| Dialect::of(file).is_some_and(|dialect| !dialect.is_declarations());
        let takes_all_names =
            subject.new.files().iter().filter(is_code).any(|file| TAKES_ALL_NAMES.is_match(&file.contents));
        let names = || moves.iter().map(|moved| moved.name());
        let targets = moves.iter().filter_map(|moved| moved.to.pair.old.as_ref());
        let modules = targets.map(|module| spellings::module_word(&module.file.path));
        let (spelled_before, spelled_now) =
            (Spellings::new(subject.old, names().chain(modules)), Spellings::new(subject.new, names()));
        let is_inner = |file: &File| file.path.contains("node_modules/") || file.path.ends_with("/package.json");
        let has_inner_packages = subject.old.files().iter().chain(subject.new.files()).any(is_inner);
        Self { old: subject.old, new: subject.new, spelled_before, spelled_now, takes_all_names, has_inner_packages }
    }

    fn source(&self, side: &Snapshot, importer: &Module, module: &str) -> Option<Source> {
        let path = &importer.file.path;
        if importer.is_python {
            let dotted = module.trim_start_matches('.');
            let Some(levels) = (module.len() - dotted.len()).checked_sub(1) else {
                // A script finds its siblings first.
                return Some(match resolve::import(side, path, Dialect::Python.loader(), module) {
                    Some(file) => Source::Path(python_stem(&file.path).to_owned()),
                    None => Source::Other(module.to_owned()),
                });
            };
            let stem = source_map::resolve(path, &format!("{}{}", "../".repeat(levels), dotted.replace('.', "/")))?;
            Some(Source::Path(stem.trim_end_matches('/').to_owned()))
        } else if module.starts_with('.') {
            Some(Source::Path(resolve::script(side, path, module)?.path.clone()))
        } else {
            (!self.has_inner_packages).then(|| Source::Other(module.to_owned()))
        }
    }

    /// Whether `name` is bound by importing the very definition of that name in `exporter`.
    ///
    /// `require` never proves it: any statement can change what it gives, and it is not hoisted as a function is.
    fn imports(&self, side: &Snapshot, importer: &Module, name: &str, exporter: &Module) -> bool {
        let Some(Binding::Import { module, name: imported }) = importer.definitions.bindings.get(name) else {
            return false;
        };
        let path = exporter.file.path.as_str();
        let (path, is_that_name) = match importer.is_python {
            true => (python_stem(path), imported == name),
            false => (path, imported.strip_prefix("import ") == Some(name) && exporter.definitions.exports_own(name)),
        };
        is_that_name && self.source(side, importer, module) == Some(Source::Path(path.to_owned()))
    }
}

fn python_stem(path: &str) -> &str {
    path.strip_suffix("/__init__.py").or_else(|| path.strip_suffix(".py")).unwrap_or(path)
}
