//! Where a release's code starts to run: at its installation, and when it is imported or started.

use foldhash::HashSet;
use serde_json::Value;
use shipdiff_archive::{File, Snapshot};

use super::{
    evaluate::Evaluator,
    package::{ModuleId, Package},
    reach::{Target, as_program},
    value::Shape,
};
use crate::{
    facts::{entry_points, resolve},
    manifest::{Field, Manifest, parse_json},
    program::Dialect,
};

/// What a project keeps for its own maintainers. Such a file counts only if something leads to it.
const OWN_FOLDERS: [&str; 9] = ["scripts", "script", "tools", "tasks", "docs", "doc", "ci", ".github", "website"];

/// What a release says of how it is run.
pub(crate) struct Launch<'a, 'm> {
    pub manifest: &'m Manifest,
    /// The files that its install hooks or its build run.
    pub installers: Vec<&'a File>,
}

pub(super) fn on_install(package: &Package, launch: &Launch) -> Vec<Target> {
    let modules = launch.installers.iter().filter_map(|file| package.id_of(&file.path));
    let mut roots = Vec::new();
    for module in modules {
        roots.extend(as_program(package, module));
        // A build calls the commands and hooks that such a file defines.
        let is_build = package.is_python(module) && !package.file(module).path.contains("/__");
        let functions = package.flow(module).filter(|_| is_build).map_or(0, |flow| flow.functions.len());
        roots.extend((0..functions as u32).map(|function| Target { module, function }));
    }
    roots
}

/// The entry points and programs, and each of the `changed` files that a user could import by its own name.
pub(super) fn on_import(package: &Package, launch: &Launch, changed: &HashSet<ModuleId>) -> Vec<Target> {
    let files = package.files;
    let has_packages = files.files().iter().any(|file| is_top_package(&file.path));
    let mut roots = Vec::new();
    for &module in changed {
        let file = package.file(module);
        let is_beside_build = has_packages && !file.path.contains('/') && file.installed_path.is_none();
        let is_own = file.path.split_once('/').is_some_and(|(folder, _)| OWN_FOLDERS.contains(&folder));
        if file.contents.starts_with(b"#!") && file.path.contains(".data/") || file.path.ends_with("__main__.py") {
            roots.extend(as_program(package, module));
        } else if !is_beside_build && !is_own && !file.path.contains(".config.") {
            roots.push(Target::top(module));
        }
    }
    let top_packages = files.files().iter().filter(|file| is_top_package(&file.path));
    roots.extend(top_packages.filter_map(|file| package.id_of(&file.path)).map(Target::top));
    for file in npm_entries(files) {
        let module = package.id_of(&file.path);
        let is_program = file.contents.starts_with(b"#!");
        roots.extend(
            module
                .into_iter()
                .flat_map(|module| if is_program { as_program(package, module) } else { vec![Target::top(module)] }),
        );
    }
    roots.extend(console_scripts(package, launch.manifest));
    roots.sort_unstable();
    roots.dedup();
    roots
}

fn is_top_package(path: &str) -> bool {
    let folder = path.strip_prefix("src/").unwrap_or(path).strip_suffix("/__init__.py");
    folder.is_some_and(|folder| !folder.contains('/') && !folder.starts_with("test") && !OWN_FOLDERS.contains(&folder))
}

fn npm_entries(files: &Snapshot) -> Vec<&File> {
    let json = files.file("package.json").and_then(|file| parse_json(&file.contents).ok()).unwrap_or(Value::Null);
    let names = entry_points(&json).into_iter().map(|reference| reference.name).chain(["./index.js".to_owned()]);
    let entries = names.filter_map(|name| resolve::script(files, "package.json", &name));
    entries.filter(|file| Dialect::of(file).is_none_or(|dialect| !dialect.is_declarations())).collect()
}

/// The function of each `name = module:function`.
fn console_scripts(package: &Package, manifest: &Manifest) -> Vec<Target> {
    let mut roots = Vec::new();
    for ((field, name), entry) in &manifest.entries {
        let Some((module, function)) =
            entry.value.split_once(':').filter(|_| *field == Field::EntryPoint && name.contains("scripts "))
        else {
            continue;
        };
        let Some(module) = resolve::python(package.files, "", module.trim()).and_then(|file| package.id_of(&file.path))
        else {
            continue;
        };
        roots.push(Target::top(module));
        let mut evaluator = Evaluator::new(package);
        let names = function.split_whitespace().next().unwrap_or_default().split('.');
        let value = names.fold(Shape::Module(module).into(), |object, name| evaluator.member(&object, name.as_bytes()));
        if let Shape::Function(closure) = value.shape {
            roots.push(Target { module: closure.module, function: closure.function });
        }
    }
    roots
}
