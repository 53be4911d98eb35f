//! The modules of an npm release, by the specifiers that import them.

use std::collections::BTreeSet;

use serde_json::Value;
use shipdiff_analysis::{Way, release::Release};
use shipdiff_archive::{Ecosystem, File};
use shipdiff_model::{Range, Version};
use shipdiff_syntax::{module::Dialect, paths::folder_of};

/// `typesVersions` is read as this TypeScript would.
const TYPESCRIPT: &str = "5.9.0";
/// Each is held against every file.
const MAX_PATTERNS: usize = 200;
/// A pattern that only passes such a folder through promises no more than a package without `exports` does.
const BUILD_FOLDERS: [&str; 9] = ["*", "dist", "lib", "build", "src", "es", "esm", "cjs", "types"];

pub struct Modules<'r, 'a> {
    release: &'r Release<'a>,
    pub manifest: Value,
}

/// What a specifier leads to under one condition.
#[derive(Clone, Copy, Default)]
pub struct Target<'a> {
    pub code: Option<&'a File>,
    pub types: Option<&'a File>,
}

impl<'r, 'a> Modules<'r, 'a> {
    pub fn of(release: &'r Release<'a>) -> Self {
        Self { release, manifest: release.package_json() }
    }

    pub fn has_exports(&self) -> bool {
        !self.manifest["exports"].is_null()
    }

    /// What users write for a subpath such as `.` or `./a`.
    pub fn specifier(&self, subpath: &str) -> String {
        let name = match self.release.name.strip_prefix("@types/") {
            Some(name) => name.split_once("__").map_or(name.to_owned(), |(scope, name)| format!("@{scope}/{name}")),
            None => self.release.name.to_owned(),
        };
        name + &subpath[1..]
    }

    pub fn subpath_of(&self, specifier: &str) -> Option<String> {
        let rest = specifier.strip_prefix(&self.specifier("."))?;
        (rest.is_empty() || rest.starts_with('/')).then(|| format!(".{rest}"))
    }

    /// Those that the manifest offers.
    pub fn subpaths(&self) -> BTreeSet<String> {
        let mut subpaths = BTreeSet::from([".".to_owned()]);
        let entries =
            self.manifest["exports"].as_object().into_iter().flatten().filter(|(key, _)| key.starts_with("./"));
        let (patterns, plain): (Vec<_>, Vec<_>) = entries.partition(|(key, _)| key.contains('*'));
        subpaths.extend(plain.into_iter().map(|(key, _)| key.clone()).filter(|key| !key.ends_with('/')));
        for (key, targets) in patterns.into_iter().take(MAX_PATTERNS) {
            let is_build =
                key.ends_with('*') && key.split('/').nth(1).is_some_and(|folder| BUILD_FOLDERS.contains(&folder));
            let targets = strings_in(targets);
            let passes_through = |target: &&str| target == key || (key != "./*" && target.starts_with(key.as_str()));
            if is_build && targets.iter().any(passes_through) {
                continue;
            }
            for (start, end) in targets.iter().filter_map(|target| target.strip_prefix("./")?.split_once('*')) {
                let code = self.release.files.files().iter().filter(|file| is_module_file(file, end));
                let stars = code.filter_map(|file| file.path.strip_prefix(start)?.strip_suffix(end));
                subpaths.extend(stars.map(|star| key.replacen('*', star, 1)));
            }
        }
        subpaths
    }

    pub fn target(&self, subpath: &str, way: Way) -> Target<'a> {
        let modules = &self.release.modules;
        let specifier = format!("{}{}", self.release.name, &subpath[1..]);
        let named_in = |field: &str| Some(format!("./{}", self.manifest[field].as_str().filter(|_| subpath == ".")?));
        // A package that is named as one of Node's own modules is not found by its name.
        let by_path = || {
            modules.resolve(
                "",
                way,
                &named_in("main")
                    .unwrap_or_else(|| if subpath == "." { "./index".to_owned() } else { subpath.to_owned() }),
            )
        };
        let code = modules.resolve("", way, &specifier).or_else(|| (!self.has_exports()).then(by_path)?);
        let beside_code = code.map(|code| format!("./{}", code.path));
        let of_manifest = named_in("types").or(named_in("typings")).filter(|_| code.is_some());
        // TypeScript goes on to a later condition if the first that fits has no declarations.
        let of_exports = self.manifest["exports"][subpath]["types"].as_str().map(str::to_owned);
        let candidates = [self.for_this_typescript(subpath), Some(specifier), beside_code, of_exports, of_manifest];
        let types = candidates.iter().flatten().find_map(|name| modules.resolve_types("", way, name));
        Target { code: code.filter(|file| !Dialect::of(file).is_some_and(Dialect::is_declarations)), types }
    }

    /// Whether `exports` lists the subpath, and has nothing in it for Node under that condition.
    pub fn lacks_condition(&self, subpath: &str, way: Way) -> bool {
        let exports = &self.manifest["exports"];
        let has_subpaths = exports.as_object().is_some_and(|all| all.keys().any(|key| key.starts_with('.')));
        let entry = if has_subpaths { &exports[subpath] } else { exports };
        !entry.is_null() && !has_target(entry, if way == Way::Require { "require" } else { "import" })
    }

    /// The keys of `exports` that have a `*`.
    pub fn patterns(&self) -> BTreeSet<&str> {
        let entries = self.manifest["exports"].as_object().into_iter().flatten();
        entries.filter(|(key, targets)| key.contains('*') && !targets.is_null()).map(|(key, _)| key.as_str()).collect()
    }

    fn for_this_typescript(&self, subpath: &str) -> Option<String> {
        let version = Version::parse(Ecosystem::Npm, TYPESCRIPT);
        let holds = |range: &str| Range::parse(Ecosystem::Npm, range).is_some_and(|range| range.contains(&version));
        let (_, paths) = self.manifest["typesVersions"]
            .as_object()
            .filter(|_| !self.has_exports())?
            .iter()
            .find(|(range, _)| holds(range))?;
        let main = self.manifest["types"].as_str().or(self.manifest["typings"].as_str()).unwrap_or("index.d.ts");
        let path = if subpath == "." { main } else { subpath }.trim_start_matches("./");
        let map = |(pattern, targets): (&String, &Value)| {
            let (start, end) = pattern.split_once('*')?;
            Some(targets[0].as_str()?.replacen('*', path.strip_prefix(start)?.strip_suffix(end)?, 1))
        };
        let mapped = paths[path][0].as_str().map(str::to_owned).or_else(|| paths.as_object()?.iter().find_map(map))?;
        Some(format!("./{mapped}"))
    }

    /// Whether Node reads the file as an ES module.
    pub fn is_esm(&self, file: &File) -> bool {
        if !file.path.ends_with(".js") {
            return file.path.ends_with(".mjs");
        }
        let mut folders =
            std::iter::successors(Some(folder_of(&file.path)), |folder| Some(folder_of(folder.strip_suffix('/')?)));
        let nearest = folders.find_map(|folder| self.release.files.file(&format!("{folder}package.json")));
        match nearest {
            Some(manifest) if manifest.path != "package.json" => {
                serde_json::from_slice::<Value>(&manifest.contents).is_ok_and(|manifest| manifest["type"] == "module")
            }
            _ => self.manifest["type"] == "module",
        }
    }
}

impl Target<'_> {
    pub fn exists(&self) -> bool {
        self.code.is_some() || self.types.is_some()
    }
}

/// A pattern without an ending matches maps and declarations too, which nobody imports.
fn is_module_file(file: &File, ending: &str) -> bool {
    !ending.is_empty() || Dialect::of(file).is_some_and(|dialect| !dialect.is_declarations())
}

fn has_target(entry: &Value, condition: &str) -> bool {
    match entry {
        Value::Array(choices) => choices.iter().any(|choice| has_target(choice, condition)),
        Value::Object(_) => {
            ["node", "module-sync", condition, "default"].iter().any(|key| has_target(&entry[key], condition))
        }
        other => other.is_string(),
    }
}

fn strings_in(value: &Value) -> Vec<&str> {
    let (mut strings, mut pending) = (Vec::new(), vec![value]);
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => strings.push(text.as_str()),
            Value::Array(values) => pending.extend(values),
            Value::Object(values) => pending.extend(values.values()),
            _ => {}
        }
    }
    strings
}
