//! Where a release's code starts to run: at its installation, and when it is imported or started.

use serde_json::{Value, json};
use shipdiff_archive::{Ecosystem, File};
use shipdiff_syntax::{
    module::{Dialect, Loader},
    paths::file_name,
};

use super::layout::OWN_FOLDERS;
use crate::{
    id::Target,
    manifest::{entries::Field, entry_points::entry_points, npm::parse_json},
    reader::Reader,
    release::Release,
    resolve::way::Way,
    values::{evaluator::Evaluator, value::Shape},
};

/// Where a CDN or a bundler for one platform looks, besides the fields that Node reads.
const OTHER_ENTRY_FIELDS: [&str; 4] = ["unpkg", "jsdelivr", "react-native", "jsnext:main"];

/// A program that the package installs.
pub struct Command {
    pub name: String,
    pub root: Target,
}

impl Command {
    /// Whether its module is there for the command, and does not only hold a function of it.
    pub fn is_whole_module(&self) -> bool {
        [Target::top(self.root.module), Target::program(self.root.module)].contains(&self.root)
    }
}

impl<'a> Release<'a> {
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

    /// What runs when anything that the manifest offers is imported.
    pub fn roots_of_entry_points(&self) -> Vec<Target> {
        self.roots_offered_in(self.package_json())
    }

    /// The same, but for the paths in `exports` that lead where they do in `other` without any `exports`. Listing such a
    /// path makes its file run for nobody new.
    pub fn roots_of_entry_points_beside(&self, other: &Release) -> Vec<Target> {
        let mut manifest = self.package_json();
        if let Some(exports) = manifest.get_mut("exports").and_then(Value::as_object_mut)
            && other.package_json()["exports"].is_null()
        {
            exports.retain(|path, targets| {
                let by_path = other.modules.resolve_relative("", path).filter(|_| path.starts_with("./"));
                let Some(by_path) = by_path else { return true };
                let files = self.code_offered_in(&json!({ "exports": targets }));
                files.iter().any(|file| file.path != by_path.path)
            });
        }
        self.roots_offered_in(manifest)
    }

    fn roots_offered_in(&self, mut manifest: Value) -> Vec<Target> {
        if let Some(fields) = manifest.as_object_mut() {
            // Only the package itself can use the first, and nobody imports the second.
            fields.remove("imports");
            fields.remove("bin");
        }
        let files = self.code_offered_in(&manifest).into_iter().chain(self.modules.resolve_relative("", "./"));
        let modules =
            files.filter(|file| is_code(file)).filter_map(|file| self.modules.started(file, Some(Loader::Node)));
        self.roots_of_name().into_iter().chain(modules.map(Target::top)).collect()
    }

    fn code_offered_in(&self, manifest: &Value) -> Vec<&'a File> {
        let mut specifiers = entry_points(manifest);
        specifiers
            .extend(OTHER_ENTRY_FIELDS.iter().filter_map(|field| Some(format!("./{}", manifest[field].as_str()?))));
        let files = specifiers.iter().filter_map(|specifier| self.modules.resolve_relative("", specifier));
        files.filter(|file| is_code(file)).collect()
    }

    pub fn package_json(&self) -> Value {
        self.files.file("package.json").and_then(|file| parse_json(&file.contents).ok()).unwrap_or_default()
    }

    /// Each `bin`, console script, script of a wheel and `__main__.py`.
    pub fn commands(&self) -> &[Command] {
        self.commands.get_or_init(|| {
            let mut commands = self.bins();
            commands.extend(self.console_scripts());
            for file in self.files.files() {
                let name = match file.path.strip_suffix("/__main__.py") {
                    Some(package) => format!("python -m {}", package.trim_start_matches("src/").replace('/', ".")),
                    None if file.path.contains(".data/scripts/") => file_name(&file.path).to_owned(),
                    None => continue,
                };
                let root = self.modules.started(file, Some(Loader::Python)).map(Target::program);
                commands.extend(root.map(|root| Command { name, root }));
            }
            commands
        })
    }

    fn bins(&self) -> Vec<Command> {
        let manifest = self.package_json();
        let mut named: Vec<(&str, &str)> = match &manifest["bin"] {
            Value::String(path) => vec![(file_name(self.name), path)],
            Value::Object(paths) => paths.iter().filter_map(|(name, path)| Some((&**name, path.as_str()?))).collect(),
            Value::Array(paths) => paths.iter().filter_map(Value::as_str).map(|path| (file_name(path), path)).collect(),
            _ => Vec::new(),
        };
        if let Some(folder) = manifest["directories"]["bin"].as_str().filter(|_| named.is_empty()) {
            let start = format!("{}/", folder.trim_start_matches("./").trim_end_matches('/'));
            let paths = self.files.files().iter().map(|file| file.path.as_str());
            named.extend(paths.filter(|path| path.starts_with(&start)).map(|path| (file_name(path), path)));
        }
        let command = |(name, path): (&str, &str)| {
            let file = self.modules.resolve_relative("", &format!("./{path}"))?;
            let module = self.modules.started(file, Some(Loader::Node))?;
            Some(Command { name: name.to_owned(), root: Target::program(module) })
        };
        named.into_iter().filter_map(command).collect()
    }

    /// The module and the function of each `name = module:function`.
    fn console_scripts(&self) -> Vec<Command> {
        let (mut commands, reader) = (Vec::new(), Reader::new(&self.modules));
        for ((field, name), entry) in &self.manifest().entries {
            let Some((_, name)) = name.split_once("scripts ").filter(|_| *field == Field::EntryPoint) else { continue };
            let Some((module, function)) = entry.value.split_once(':') else { continue };
            let file = self.modules.resolve("", Way::Python, module.trim());
            let Some(module) = file.and_then(|file| self.modules.id(&file.path, Loader::Python)) else { continue };
            commands.push(Command { name: name.to_owned(), root: Target::top(module) });
            let mut evaluator = Evaluator::new(&reader);
            let names = function.split_whitespace().next().unwrap_or_default().split('.');
            let value =
                names.fold(Shape::Module(module).into(), |object, name| evaluator.member(&object, name.as_bytes()));
            if let Shape::Function(closure) = value.shape {
                let root = Target { module: closure.module, function: closure.function };
                commands.push(Command { name: name.to_owned(), root });
            }
        }
        commands
    }
}

pub(super) fn is_top_package(path: &str) -> bool {
    let folder = path.strip_prefix("src/").unwrap_or(path).strip_suffix("/__init__.py");
    folder.is_some_and(|folder| !folder.contains('/') && !folder.starts_with("test") && !OWN_FOLDERS.contains(&folder))
}

fn is_code(file: &File) -> bool {
    !Dialect::of(file).is_some_and(Dialect::is_declarations)
}
