//! The modules of a Python release, by the names that import them.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use shipdiff_analysis::{
    graph::{OWN_FOLDERS, is_among_tests},
    release::Release,
};
use shipdiff_archive::File;

#[derive(Default)]
pub struct Modules<'a> {
    /// `None` for a folder without an `__init__.py`, and for a native module without a stub.
    pub files: BTreeMap<String, Option<&'a File>>,
    pub native: BTreeSet<String>,
    /// Those that have both a stub and code, with the code.
    stubbed: HashMap<String, &'a File>,
    /// By path, the package that a file's relative imports start from.
    packages: HashMap<&'a str, String>,
}

impl<'a> Modules<'a> {
    /// A stub says less than its code does, so it counts only where both releases have one, or there is nothing else.
    pub fn of_pair(old: &Release<'a>, new: &Release<'a>) -> [Self; 2] {
        let [mut old, mut new] = [old, new].map(Self::of);
        old.drop_stubs_that_lack_a_partner(&new);
        new.drop_stubs_that_lack_a_partner(&old);
        [old, new]
    }

    fn drop_stubs_that_lack_a_partner(&mut self, other: &Self) {
        for (name, code) in &self.stubbed {
            if other.files.get(name).is_some_and(|file| file.is_some_and(|file| file.path.ends_with(".py"))) {
                self.files.insert(name.clone(), Some(*code));
            }
        }
    }

    pub fn of(release: &Release<'a>) -> Self {
        let mut modules = Self::default();
        for (path, file) in importable_files(release) {
            let (folder, file_name) = path.rsplit_once('/').unwrap_or(("", path));
            let (stem, ending) = file_name.split_once('.').unwrap_or_default();
            let is_native = ending.ends_with("so") || ending.ends_with("pyd");
            let package = folder.replacen("-stubs", "", 1).replace('/', ".");
            let name = if stem == "__init__" {
                package.clone()
            } else {
                format!("{package}.{stem}").trim_start_matches('.').to_owned()
            };
            if !(is_native || matches!(ending, "py" | "pyi"))
                || folder.contains('.')
                || !name.split('.').all(is_identifier)
            {
                continue;
            }
            for (end, _) in name.match_indices('.') {
                modules.files.entry(name[..end].to_owned()).or_default();
            }
            modules.packages.insert(&file.path, package);
            // Files come in the order of their paths, so a stub follows its code, and a package its namesake.
            let known = modules.files.entry(name.clone()).or_default();
            if is_native {
                modules.native.insert(name);
            } else if let Some(code) = known.replace(file).filter(|_| ending == "pyi") {
                modules.stubbed.insert(name, code);
            }
        }
        modules
    }

    /// The dotted name that `specifier` means in the file at `importer`.
    pub fn absolute(&self, importer: &str, specifier: &str) -> String {
        let rest = specifier.trim_start_matches('.');
        let Some(levels_up) = (specifier.len() - rest.len()).checked_sub(1) else { return specifier.to_owned() };
        let package: Vec<_> = self.packages.get(importer).map_or("", String::as_str).split('.').collect();
        let parts = package[..package.len().saturating_sub(levels_up)].iter().copied().chain([rest]);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".")
    }

    /// Whether the module's top package is this release's alone. Others may add to one without an `__init__.py`.
    pub fn has_package_of(&self, module: &str) -> bool {
        let top = self.files.get(module.split('.').next().unwrap_or_default()).copied().flatten();
        top.is_some_and(|file| {
            file.path.contains("__init__.") && memchr::memmem::find(&file.contents, b"__path__").is_none()
        })
    }

    pub fn public(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str).filter(|name| is_public(name))
    }
}

pub fn is_public(module: &str) -> bool {
    let is_for_tests = |part: &str| matches!(part, "tests" | "conftest") || part.starts_with("test_");
    !module.split('.').any(|part| part.starts_with('_') || is_for_tests(part))
}

fn is_identifier(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}

/// Each with its path from the folder that imports start in.
fn importable_files<'a>(release: &Release<'a>) -> Vec<(&'a str, &'a File)> {
    let files = release.files.files();
    if files.iter().any(|file| file.installed_path.is_some()) {
        return files
            .iter()
            .filter_map(|file| Some((file.installed_path.as_ref()?.strip_prefix("site-packages/")?, file)))
            .collect();
    }
    // What an sdist installs is for its build to say. These are the usual layouts.
    let is_root = |root: &&str| {
        let has_code = files.iter().any(|file| file.path.starts_with(*root) && file.path.ends_with(".py"));
        has_code && release.files.file(&format!("{root}__init__.py")).is_none()
    };
    let root = ["src/", "lib/"].into_iter().find(is_root).unwrap_or_default();
    let inside = || files.iter().filter_map(|file| Some((file.path.strip_prefix(root)?, file)));
    let is_own = |top: &str| OWN_FOLDERS.contains(&top) || is_among_tests(&format!("{top}/"));
    let initialisers = inside().filter(|(path, _)| path.ends_with("/__init__.py") || path.ends_with("/__init__.pyi"));
    let packages: BTreeSet<_> =
        initialisers.filter_map(|(path, _)| path.split('/').next()).filter(|top| !is_own(top)).collect();
    let is_installed = |(path, _): &(&str, &File)| match path.split_once('/') {
        Some((top, _)) => packages.contains(top) || (!root.is_empty() && !is_own(top)),
        None => {
            (packages.is_empty() || !root.is_empty()) && !matches!(*path, "setup.py" | "noxfile.py" | "versioneer.py")
        }
    };
    inside().filter(is_installed).collect()
}
