//! Finds where a release defines a name.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use shipdiff_analysis::{Way, release::Release};
use shipdiff_archive::Ecosystem;
use shipdiff_syntax::{outline::Kind, secrets::mask};

use crate::names::{Mode, Outside, Surface, Symbol, npm, python};

const MAX_SEARCHED_MODULES: usize = 2000;
const MAX_DEFINITIONS: usize = 40;

#[derive(Serialize, Deserialize)]
pub struct Located {
    pub module: String,
    /// For a name that belongs to another package, what it is called there.
    pub foreign: Option<String>,
    pub definitions: Vec<Definition>,
}

#[derive(Serialize, Deserialize)]
pub struct Definition {
    pub path: String,
    pub line: usize,
    /// With its documentation.
    pub text: String,
}

/// `name` is dotted, and may start with its module. Otherwise it is looked for in each, the shortest first.
pub fn locate(release: &Release, name: &str) -> Option<Located> {
    match release.ecosystem {
        Ecosystem::Npm => in_scripts(release, name),
        Ecosystem::Pypi => {
            let modules = Rc::new(python::Modules::of(release));
            let surface = Surface::new(release, Mode::Python(modules.clone()));
            let names = modules
                .files
                .keys()
                .filter(|module| python::is_public(module) || name.starts_with(*module))
                .cloned()
                .collect();
            search(name, names, |module, path| {
                look_up(&surface, surface.python_module(&modules, module)?, module, path)
            })
        }
    }
}

fn in_scripts(release: &Release, name: &str) -> Option<Located> {
    let modules = npm::Modules::of(release);
    let [typed, plain] =
        [true, false].map(|is_typed| Surface::new(release, Mode::Script { way: Way::Import, is_typed }));
    let ambient =
        modules.target(".", Way::Import).types.map(|entry| typed.ambient_modules(entry).clone()).unwrap_or_default();
    let mut names: Vec<_> =
        modules.subpaths().iter().map(|subpath| modules.specifier(subpath)).chain(ambient.keys().cloned()).collect();
    // A deep path may end at any dot.
    let starts = name.match_indices('.').map(|(end, _)| &name[..end]).chain([name]);
    names.extend(starts.filter(|start| modules.subpath_of(start).is_some()).map(str::to_owned));
    search(name, names, |module, path| {
        if let Some(defs) = ambient.get(module) {
            return look_up(&typed, typed.expand_all(defs), module, path);
        }
        let target = modules.target(&modules.subpath_of(module)?, Way::Import);
        let in_types = target.types.and_then(|file| look_up(&typed, typed.module(file), module, path));
        in_types.or_else(|| look_up(&plain, plain.module(target.code?), module, path))
    })
}

fn search(name: &str, mut modules: Vec<String>, find: impl Fn(&str, &str) -> Option<Located>) -> Option<Located> {
    modules.sort_by_key(String::len);
    let within = |module: &str| {
        name.strip_prefix(module)
            .and_then(|rest| if rest.is_empty() { Some("") } else { rest.strip_prefix(['.', ':']) })
    };
    let qualified = modules.iter().rev().find_map(|module| find(module, within(module)?));
    qualified.or_else(|| modules.iter().take(MAX_SEARCHED_MODULES).find_map(|module| find(module, name)))
}

fn look_up<'a>(surface: &Surface<'_, 'a>, start: Symbol<'a>, module: &str, path: &str) -> Option<Located> {
    let symbol =
        path.split('.').filter(|part| !part.is_empty()).try_fold(start, |owner, name| surface.member(&owner, name))?;
    let own = symbol
        .defs
        .iter()
        .filter(|def| def.kind != Kind::Module || symbol.kind() == Kind::Module)
        .take(MAX_DEFINITIONS);
    let definitions = own.map(|def| Definition {
        path: def.source.path.to_owned(),
        line: def.line_at(def.span.start),
        text: mask(&String::from_utf8_lossy(def.bytes(def.span))).into_owned(),
    });
    let foreign = if let Some(Outside::Foreign(name)) = &symbol.outside { Some(name.clone()) } else { None };
    Some(Located { module: module.to_owned(), foreign, definitions: definitions.collect() })
}
