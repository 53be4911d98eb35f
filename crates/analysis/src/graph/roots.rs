//! Where a release's code starts to run: at its installation, and when it is imported or started.

use shipdiff_archive::Ecosystem;
use shipdiff_syntax::module::{Dialect, Loader};

use crate::{
    id::{ModuleId, Target},
    manifest::{entries::Field, entry_points::entry_points, npm::parse_json},
    reader::Reader,
    release::Release,
    resolve::way::Way,
    values::{evaluator::Evaluator, value::Shape},
};

/// What a project keeps for its own maintainers. Such a file counts only if something leads to it.
const OWN_FOLDERS: [&str; 9] = ["scripts", "script", "tools", "tasks", "docs", "doc", "ci", ".github", "website"];

impl Release<'_> {
    /// What the hooks or the build start.
    pub fn roots_on_install(&self) -> Vec<Target> {
        if self.ecosystem == Ecosystem::Pypi {
            return self.roots_of_build();
        }
        let mut roots = Vec::new();
        for folder in self.folders_with_hooks() {
            for hook in self.hooks(folder) {
                let files = self.files_of_hook(&hook.command, folder).into_iter();
                let started = files.filter_map(|(file, interpreter)| self.modules.started(file, interpreter));
                roots.extend(started.map(Target::program));
            }
        }
        roots
    }

    fn roots_of_build(&self) -> Vec<Target> {
        let mut roots = Vec::new();
        for script in self.files.files().iter().filter(|file| self.is_build_script(file)) {
            let Some(module) = self.modules.id(&script.path, Loader::Python) else { continue };
            roots.push(Target::program(module));
            // A build calls the commands and hooks that such a file defines.
            if !script.path.contains("/__") {
                let functions = self.modules.flow(module).map_or(0, |flow| flow.functions.len());
                roots.extend((0..functions as u32).map(|function| Target { module, function }));
            }
        }
        roots
    }

    /// What runs when the package is imported by its bare name.
    pub fn roots_of_name(&self) -> Vec<Target> {
        let top_packages = self.files.files().iter().filter(|file| is_top_package(&file.path));
        let mut modules: Vec<_> = top_packages.filter_map(|file| self.modules.id(&file.path, Loader::Python)).collect();
        let mains = [Way::Require, Way::Import].into_iter().filter_map(|way| self.modules.resolve("", way, self.name));
        modules.extend(mains.filter_map(|file| self.modules.started(file, Some(Loader::Node))));
        modules.into_iter().map(Target::top).collect()
    }

    /// What runs when anything that the manifest offers is imported, or one of its commands is started.
    pub fn roots_of_entry_points(&self) -> Vec<Target> {
        let mut roots = self.roots_of_name();
        let manifest = self.files.file("package.json").and_then(|file| parse_json(&file.contents).ok());
        let mut manifest = manifest.unwrap_or_default();
        // Only the package itself can use these.
        manifest.as_object_mut().and_then(|fields| fields.remove("imports"));
        let mut specifiers = entry_points(&manifest);
        specifiers.push("./".to_owned());
        for file in specifiers.iter().filter_map(|specifier| self.modules.resolve_relative("", specifier)) {
            if Dialect::of(file).is_some_and(Dialect::is_declarations) {
                continue;
            }
            let root = if file.contents.starts_with(b"#!") { Target::program } else { Target::top };
            roots.extend(self.modules.started(file, Some(Loader::Node)).map(root));
        }
        roots.extend(self.console_scripts());
        roots
    }

    /// What runs when a user imports or starts one of these by its own name, as far as one would.
    pub fn roots_by_path(&self, modules: impl IntoIterator<Item = ModuleId>) -> Vec<Target> {
        let has_packages = self.files.files().iter().any(|file| is_top_package(&file.path));
        let mut roots = Vec::new();
        for module in modules.into_iter().filter(|module| module.loader != Loader::Shell) {
            let file = self.modules.file(module);
            let is_script = file.contents.starts_with(b"#!") && file.path.contains(".data/");
            let is_beside_build = has_packages && !file.path.contains('/') && file.installed_path.is_none();
            let is_own = file.path.split_once('/').is_some_and(|(folder, _)| OWN_FOLDERS.contains(&folder));
            if is_script || file.path.ends_with("__main__.py") {
                roots.push(Target::program(module));
            } else if !is_beside_build && !is_own && !file.path.contains(".config.") {
                roots.push(Target::top(module));
            }
        }
        roots
    }

    /// The function of each `name = module:function`.
    fn console_scripts(&self) -> Vec<Target> {
        let (mut roots, reader) = (Vec::new(), Reader::new(&self.modules));
        for ((field, name), entry) in &self.manifest().entries {
            if *field != Field::EntryPoint || !name.contains("scripts ") {
                continue;
            }
            let Some((module, function)) = entry.value.split_once(':') else { continue };
            let file = self.modules.resolve("", Way::Python, module.trim());
            let Some(module) = file.and_then(|file| self.modules.id(&file.path, Loader::Python)) else { continue };
            roots.push(Target::top(module));
            let mut evaluator = Evaluator::new(&reader);
            let names = function.split_whitespace().next().unwrap_or_default().split('.');
            let value =
                names.fold(Shape::Module(module).into(), |object, name| evaluator.member(&object, name.as_bytes()));
            if let Shape::Function(closure) = value.shape {
                roots.push(Target { module: closure.module, function: closure.function });
            }
        }
        roots
    }
}

fn is_top_package(path: &str) -> bool {
    let folder = path.strip_prefix("src/").unwrap_or(path).strip_suffix("/__init__.py");
    folder.is_some_and(|folder| !folder.contains('/') && !folder.starts_with("test") && !OWN_FOLDERS.contains(&folder))
}
