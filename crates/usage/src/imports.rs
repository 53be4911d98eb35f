//! Tells an import of the project's own code from one of a package.

use foldhash::{HashMap, HashSet};
use serde_json::Value;
use shipdiff_analysis::{Way, facts::Facts, is_relative, modules::Modules};
use shipdiff_archive::Snapshot;
use shipdiff_model::npm::{Dependency, Source};
use shipdiff_syntax::paths::{file_name, folder_of, resolve};

use crate::model::Import;

const DEPENDENCY_LISTS: [&str; 4] = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
/// Frameworks set these up without a `tsconfig.json`.
const USUAL_ALIASES: [(&str, &str); 5] =
    [("@/", "src/"), ("@/", ""), ("~/", "src/"), ("~/", ""), ("$lib/", "src/lib/")];
const MAX_EXTENDED: usize = 5;

pub(crate) enum Imported {
    /// By its place in the snapshot.
    File(usize),
    /// A Python package, by its folder with the slash.
    Folder(String),
    Package(Import),
}

pub(crate) struct Imports<'a> {
    files: &'a Snapshot,
    modules: Modules<'a>,
    /// Each `package.json` and `tsconfig.json`, by its path.
    settings: HashMap<&'a str, Value>,
    /// By name, the path of each workspace's manifest.
    workspaces: HashMap<String, &'a str>,
    /// The folders that hold Python code, at any depth.
    python_folders: HashSet<&'a str>,
    /// The folders that have a Python project's manifest.
    python_projects: Vec<&'a str>,
}

/// The folders around a path, the nearest first.
fn folders_around(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder_of(path)), |folder| Some(folder_of(folder.strip_suffix('/')?)))
}

/// `@scope/name` and `/rest`.
fn split_specifier(specifier: &str) -> (&str, &str) {
    let end = specifier.match_indices('/').nth(usize::from(specifier.starts_with('@')));
    specifier.split_at(end.map_or(specifier.len(), |(end, _)| end))
}

impl<'a> Imports<'a> {
    pub fn new(files: &'a Snapshot, facts: &'a Facts) -> Self {
        let paths = || files.files().iter().map(|file| file.path.as_str());
        let mut settings = HashMap::default();
        for file in files.files().iter().filter(|file| file.path.ends_with(".json")) {
            let text = String::from_utf8_lossy(&file.contents);
            let parsed = jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &Default::default());
            settings.insert(file.path.as_str(), parsed.unwrap_or(Value::Null));
        }
        let manifests = paths().filter(|path| file_name(path) == "package.json");
        let is_python_manifest = |path: &&str| matches!(file_name(path), "pyproject.toml" | "setup.cfg" | "setup.py");
        Self {
            files,
            modules: Modules::new("", files, facts),
            workspaces: manifests
                .filter_map(|path| Some((settings[path]["name"].as_str()?.to_owned(), path)))
                .collect(),
            settings,
            python_folders: paths().filter(|path| path.ends_with(".py")).flat_map(folders_around).collect(),
            python_projects: paths().filter(is_python_manifest).map(folder_of).collect(),
        }
    }

    /// `None` for something of the project's that is no code in sight.
    pub fn resolve(&self, importer: &str, way: Way, specifier: &str) -> Option<Imported> {
        if way == Way::Python {
            return self.python(importer, specifier);
        }
        if is_relative(specifier) || specifier.starts_with('#') {
            return self.script(importer, specifier);
        }
        if let Some(own) = self.by_alias(importer, specifier) {
            return Some(own);
        }
        let (name, rest) = split_specifier(specifier);
        let dependency = self.asked_for(importer, name).map(|spec| Dependency::parse(name, spec));
        let (package, range) = match dependency {
            Some(Dependency { name, source: Source::Registry(range) }) => (name, Some(range)),
            _ => (name, None),
        };
        match self.workspaces.get(name) {
            Some(manifest) if range.is_none_or(|range| self.is_meant(manifest, range)) => {
                self.in_workspace(manifest, rest)
            }
            _ => Some(Imported::Package(Import {
                specifier: format!("{package}{rest}"),
                way,
                range: range.map(str::to_owned),
            })),
        }
    }

    /// A fixture may have the name of a real dependency.
    fn is_meant(&self, manifest: &str, range: &str) -> bool {
        let version = self.settings[manifest]["version"].as_str();
        range == "*" || version.is_some_and(|version| range.trim_start_matches(['^', '~']) == version)
    }

    fn script(&self, importer: &str, specifier: &str) -> Option<Imported> {
        let file = self.modules.resolve(importer, Way::Import, specifier)?;
        self.files.position(&file.path).map(Imported::File)
    }

    fn nearest(&self, importer: &str, name: &'static str) -> impl Iterator<Item = (&'a str, &Value)> {
        let found =
            folders_around(importer).filter_map(move |folder| self.settings.get_key_value(&*format!("{folder}{name}")));
        found.map(|(path, settings)| (*path, settings))
    }

    fn asked_for(&self, importer: &str, name: &str) -> Option<&str> {
        let mut manifests = self.nearest(importer, "package.json");
        manifests.find_map(|(_, manifest)| DEPENDENCY_LISTS.iter().find_map(|list| manifest[list][name].as_str()))
    }

    /// What it exports is mostly built, and so not in sight. Its sources stand in.
    fn in_workspace(&self, manifest: &str, rest: &str) -> Option<Imported> {
        let exports = &self.settings[manifest]["exports"];
        let listed = exports[format!(".{rest}")].as_str().or(exports.as_str()).map(str::to_owned);
        let mut candidates = listed.into_iter().chain([format!(".{rest}"), format!("./src{rest}")]);
        candidates.find_map(|specifier| self.script(manifest, &specifier))
    }

    fn by_alias(&self, importer: &str, specifier: &str) -> Option<Imported> {
        let own =
            ["tsconfig.json", "tsconfig.app.json", "jsconfig.json"].map(|name| self.nearest(importer, name).next());
        let extended = |(path, config): &(&'a str, &Value)| {
            let base = resolve(path, config["extends"].as_str()?)?;
            let (path, config) = self.settings.get_key_value(&*format!("{}.json", base.trim_end_matches(".json")))?;
            Some((*path, config))
        };
        let mut configs = own.into_iter().flat_map(|first| std::iter::successors(first, extended).take(MAX_EXTENDED));
        configs.find_map(|(path, config)| self.by_paths(path, &config["compilerOptions"], specifier)).or_else(|| {
            let (manifest, _) = self.nearest(importer, "package.json").next()?;
            let usual = |(alias, folder): &(&str, &str)| {
                self.script(manifest, &format!("./{folder}{}", specifier.strip_prefix(alias)?))
            };
            USUAL_ALIASES.iter().find_map(usual)
        })
    }

    fn by_paths(&self, config: &str, options: &Value, specifier: &str) -> Option<Imported> {
        let base = options["baseUrl"].as_str();
        let find = |target: &str| self.script(config, &format!("./{}/{target}", base.unwrap_or(".")));
        let by_pattern = |(pattern, targets): (&String, &Value)| {
            let star = match pattern.split_once('*') {
                Some((start, end)) => specifier.strip_prefix(start)?.strip_suffix(end)?,
                None => (pattern == specifier).then_some("")?,
            };
            targets.as_array()?.iter().find_map(|target| find(&target.as_str()?.replacen('*', star, 1)))
        };
        options["paths"]
            .as_object()
            .into_iter()
            .flatten()
            .find_map(by_pattern)
            .or_else(|| base.and_then(|_| find(specifier)))
    }

    fn python(&self, importer: &str, module: &str) -> Option<Imported> {
        let dotted = module.trim_start_matches('.');
        let path = dotted.replace('.', "/");
        if let Some(levels_up) = (module.len() - dotted.len()).checked_sub(1) {
            return self.python_at(&resolve(importer, &("../".repeat(levels_up) + &path))?);
        }
        // Imports start in a folder that is no package.
        let around =
            folders_around(importer).filter(|folder| self.files.file(&format!("{folder}__init__.py")).is_none());
        let roots = around
            .chain(self.python_projects.iter().copied())
            .flat_map(|root| [root.to_owned(), format!("{root}src/")]);
        let top = dotted.split('.').next().unwrap_or_default();
        for root in roots {
            let is_itself = importer == format!("{root}{top}.py");
            let is_regular =
                || ["/__init__.py", ".py"].iter().any(|end| self.files.file(&format!("{root}{top}{end}")).is_some());
            // A plain folder gives way to an installed package of its name, unless it has the very module.
            match self.python_at(&format!("{root}{path}")) {
                Some(found) if !is_itself && (is_regular() || top != dotted) => return Some(found),
                _ => {}
            }
        }
        Some(Imported::Package(Import { specifier: dotted.to_owned(), way: Way::Python, range: None }))
    }

    /// `stem` is a path without an ending.
    pub fn python_at(&self, stem: &str) -> Option<Imported> {
        let folder = if stem.is_empty() { String::new() } else { format!("{stem}/") };
        match self.files.position(&format!("{stem}.py")) {
            Some(file) => Some(Imported::File(file)),
            None => self.python_folders.contains(&*folder).then_some(Imported::Folder(folder)),
        }
    }
}
