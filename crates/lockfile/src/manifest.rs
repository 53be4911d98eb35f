//! What a project's manifests ask for and its lockfile does not lock. An installer then picks a release by itself.

use std::collections::{BTreeMap, BTreeSet};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde_json::Value;
use shipdiff_model::{
    Ecosystem, Range, Version,
    npm::{self, Dependency},
    platform::Machines,
    python::{Marker, Requirement, normalize_name},
};

use crate::{
    Commit, Locked, Lockfile, Source,
    folder::path_of,
    lockfile::{Input, Tool},
    tree::{Project, folder_of, join},
    value::{fields, items},
};

/// A dependency that is not locked.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Missing {
    /// With its range.
    pub dependency: String,
    /// Its path in the tree.
    pub manifest: String,
}

/// `tool` is the lockfile's, also if the file is empty.
pub fn missing(lockfile: &Lockfile, tool: Tool, input: &Input) -> BTreeSet<Missing> {
    let mut check = Check::new(lockfile, input.project());
    // These formats may lock only a part of what the manifest names. So only a file with nothing in it is suspect.
    let is_empty = lockfile.entries.is_empty();
    match tool {
        Tool::Npm | Tool::Npm6 | Tool::Pnpm | Tool::Yarn | Tool::Bun => check.npm_workspaces(),
        Tool::Deno if is_empty => check.npm_workspaces(),
        // A script's lockfile has the script for its manifest.
        Tool::Uv if input.path.ends_with(".py.lock") => {}
        Tool::Uv | Tool::Poetry | Tool::Pdm => check.python_projects(tool),
        Tool::Pipenv => check.pipfile(),
        Tool::Pip | Tool::Pylock if is_empty => {
            check.python_projects(Tool::Pdm);
            check.requirements_source(&input.path);
        }
        Tool::Deno | Tool::Pip | Tool::Pylock => {}
    }
    check.missing
}

struct Check<'a> {
    lockfile: &'a Lockfile,
    project: Project<'a>,
    locked: BTreeMap<&'a str, Vec<&'a Locked>>,
    /// The project's own packages.
    own: BTreeSet<String>,
    /// The settings in which a project puts another version or package in the place of the one that it asks for.
    overrides: String,
    missing: BTreeSet<Missing>,
}

impl<'a> Check<'a> {
    fn new(lockfile: &'a Lockfile, project: Project<'a>) -> Self {
        let mut locked: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for entry in &lockfile.entries {
            locked.entry(entry.package.name.as_str()).or_default().push(&**entry);
        }
        let own = lockfile.own.iter().map(|entry| entry.package.name.clone()).collect();
        Self { lockfile, project, locked, own, overrides: String::new(), missing: BTreeSet::new() }
    }

    fn report(&mut self, dependency: String, manifest: &str) {
        self.missing.insert(Missing { dependency, manifest: join(self.project.folder, manifest) });
    }

    /// `range` may be one version. What is neither, such as a tag, is met by any.
    fn has_release(&self, ecosystem: Ecosystem, name: &str, range: &str) -> bool {
        let is_overridden = self.overrides.split(|c: char| "\"<>=~![ ".contains(c)).any(|word| {
            let word = npm::split_name(word).map_or(word, |(name, _)| name);
            word == name || word.ends_with(&format!("/{name}")) || normalize_name(word) == name
        });
        if is_overridden || self.own.contains(name) {
            return true;
        }
        let (exact, range) = (Version::parse(ecosystem, range), Range::parse(ecosystem, range));
        let fits = |entry: &&Locked| {
            let version = Version::parse(ecosystem, &entry.version);
            match &range {
                // Installers differ on which ranges allow a prerelease.
                _ if !entry.source.is_registry() || version.is_prerelease() => true,
                Some(range) => range.contains(&version),
                None => !exact.is_valid() || exact == version,
            }
        };
        self.locked.get(name).is_some_and(|entries| entries.iter().any(fits))
    }

    /// The package in a repository or an archive may have another name than the manifest gives it.
    fn has_foreign(&self, name: &str, spec: &str, commit: Option<Commit>) -> bool {
        let mut foreign = self.lockfile.entries.iter().filter(|entry| !entry.source.is_registry());
        match commit {
            Some(commit) => foreign.any(|entry| match &entry.source {
                Source::Git(locked) => locked.id == commit.id,
                other => other.to_string().contains(&commit.id[..7]),
            }),
            None => {
                // An address may also be that of a registry's own archive, which only the lockfile's text shows.
                let is_written = self.lockfile.texts.iter().any(|file| file.text.contains(spec));
                self.own.contains(name)
                    || is_written
                    || foreign.any(|entry| entry.package.name == name)
                    || self.lockfile.has_alias(name)
            }
        }
    }

    fn npm_workspaces(&mut self) {
        let root = self.project.parsed("package.json");
        let pnpm = self.project.parsed("pnpm-workspace.yaml");
        let overrides = [&root["overrides"], &root["resolutions"], &root["pnpm"]["overrides"], &pnpm["overrides"]];
        self.overrides = overrides.map(Value::to_string).concat();
        let shares_lockfile = pnpm["sharedWorkspaceLockfile"] != false;
        let patterns = [&root["workspaces"], &root["workspaces"]["packages"], &pnpm["packages"]];
        let mut manifests = vec![("package.json".to_owned(), root.clone())];
        for path in self.members("package.json", patterns.into_iter().flat_map(items)) {
            let manifest = self.project.parsed(&path);
            self.own.extend(manifest["name"].as_str().map(str::to_owned));
            if shares_lockfile && !self.has_own_lockfile(&path) {
                manifests.push((path, manifest));
            }
        }
        for (path, manifest) in manifests {
            for list in ["dependencies", "devDependencies", "optionalDependencies"] {
                for (key, spec) in fields(&manifest[list]) {
                    self.npm_dependency(key, spec.as_str().unwrap_or_default(), &path);
                }
            }
        }
    }

    fn has_own_lockfile(&self, manifest: &str) -> bool {
        let name = self.lockfile.path.rsplit('/').next().unwrap_or_default();
        self.project.bytes(&join(folder_of(manifest), name)).is_some()
    }

    fn npm_dependency(&mut self, key: &str, spec: &str, manifest: &str) {
        let Dependency { name, source } = Dependency::parse(key, spec);
        let is_locked = match source {
            npm::Source::Registry(range) => self.has_release(Ecosystem::Npm, name, range),
            npm::Source::Catalog => self.has_release(Ecosystem::Npm, name, "") || self.lockfile.has_alias(name),
            npm::Source::Workspace => true,
            npm::Source::Elsewhere if spec.starts_with('.') || path_of(spec).is_some() => true,
            npm::Source::Elsewhere => self.has_foreign(name, spec, Commit::of_npm_spec(spec)),
        };
        if !is_locked && !self.has_jsr_package(key) {
            self.report(format!("{key}@{spec}"), manifest);
        }
    }

    /// A package of JSR is locked under another name.
    fn has_jsr_package(&self, key: &str) -> bool {
        let jsr_name = format!("@jsr/{}", key.trim_start_matches('@').replace('/', "__"));
        self.locked.contains_key(jsr_name.as_str())
    }

    /// The paths, from the lockfile's folder, of the manifests in the folders that the patterns name.
    fn members<'v>(&self, file_name: &str, patterns: impl Iterator<Item = &'v Value>) -> Vec<String> {
        let patterns: Vec<_> = patterns.filter_map(Value::as_str).collect();
        if patterns.is_empty() {
            return Vec::new();
        }
        let wanted = globs(patterns.iter().copied().filter(|pattern| !pattern.starts_with('!')));
        let excluded = globs(patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')));
        let (prefix, suffix) = (join(self.project.folder, ""), format!("/{file_name}"));
        let mut members = Vec::new();
        for path in self.project.tree.paths().iter().filter_map(|path| path.strip_prefix(&prefix)) {
            if let Some(folder) = path.strip_suffix(&suffix)
                && wanted.is_match(folder)
                && !excluded.is_match(folder)
                && !excluded.is_match(path)
                && !folder.contains("node_modules")
            {
                members.push(path.to_owned());
            }
        }
        members
    }

    fn python_projects(&mut self, tool: Tool) {
        let root = self.project.parsed("pyproject.toml");
        let uv = &root["tool"]["uv"];
        let overrides = [&uv["override-dependencies"], &uv["exclude-dependencies"], &root["tool"]["pdm"]["resolution"]];
        self.overrides = overrides.map(Value::to_string).concat();
        let mut manifests = Vec::new();
        if tool == Tool::Uv {
            let excluded = items(&uv["workspace"]["exclude"]).filter_map(Value::as_str);
            let excluded: Vec<Value> = excluded.map(|pattern| format!("!{pattern}").into()).collect();
            let members = self.members("pyproject.toml", items(&uv["workspace"]["members"]).chain(&excluded));
            manifests.extend(members.into_iter().map(|path| (self.project.parsed(&path), path)));
        }
        manifests.push((root, "pyproject.toml".to_owned()));
        self.own.extend(
            manifests.iter().filter_map(|(manifest, _)| manifest["project"]["name"].as_str()).map(normalize_name),
        );
        for (manifest, path) in &manifests {
            let mut lists = vec![&manifest["project"]["dependencies"]];
            // PDM locks only the groups that it is told to.
            if tool != Tool::Pdm {
                let groups =
                    fields(&manifest["project"]["optional-dependencies"]).chain(fields(&manifest["dependency-groups"]));
                lists.extend(groups.map(|(_, list)| list).chain([&manifest["tool"]["uv"]["dev-dependencies"]]));
            }
            for requirement in lists.into_iter().flat_map(items).filter_map(Value::as_str) {
                self.python_requirement(requirement, path);
            }
            if tool == Tool::Poetry {
                let poetry = &manifest["tool"]["poetry"];
                let groups = fields(&poetry["group"]).map(|(_, group)| &group["dependencies"]);
                for table in groups.chain([&poetry["dependencies"], &poetry["dev-dependencies"]]) {
                    self.python_table(table, path);
                }
            }
        }
    }

    fn pipfile(&mut self) {
        let pipfile = self.project.parsed("Pipfile");
        self.python_table(&pipfile["packages"], "Pipfile");
        self.python_table(&pipfile["dev-packages"], "Pipfile");
    }

    /// What pip-compile makes the lockfile of.
    fn requirements_source(&mut self, lockfile: &str) {
        let name = lockfile.rsplit('/').next().unwrap_or_default();
        let source = format!("{}.in", name.rsplit_once('.').map_or(name, |(stem, _)| stem));
        for line in self.project.text(&source).unwrap_or_default().lines() {
            self.python_requirement(line.split('#').next().unwrap_or_default(), &source);
        }
    }

    /// The dependencies of Poetry or pipenv, each a range or a table.
    fn python_table(&mut self, table: &Value, manifest: &str) {
        for (name, spec) in fields(table).filter(|(name, _)| *name != "python") {
            // One that is only for some machines may be left out of the lockfile.
            if spec.is_array() || ["python", "markers", "platform", "path"].iter().any(|key| spec.get(key).is_some()) {
                continue;
            }
            let range = spec["version"].as_str().or(spec.as_str()).unwrap_or_default();
            if !self.has_release(Ecosystem::Pypi, &normalize_name(name), &poetry_range(range)) {
                self.report(format!("{name} {range}").trim_end().to_owned(), manifest);
            }
        }
    }

    fn python_requirement(&mut self, text: &str, manifest: &str) {
        let Ok(requirement) = Requirement::parse(text) else { return };
        let needed = Marker::parse(requirement.marker).and(Marker::parse(&self.lockfile.pythons));
        let is_locked = match requirement.url() {
            Some(url) => self.has_foreign(&requirement.name, url, url.split('#').next().and_then(Commit::of_pip_url)),
            None => self.has_release(Ecosystem::Pypi, &requirement.name, &requirement.range()),
        };
        if !is_locked && needed.may_hold(&Machines::default()) {
            self.report(format!("{}{}", requirement.name, requirement.range()), manifest);
        }
    }
}

/// Poetry's `^1.2` and `~1.2` as far as their lower bound, which is what an upgrade raises.
fn poetry_range(range: &str) -> String {
    match range.strip_prefix(['^', '~']) {
        Some(lowest) if !lowest.starts_with('=') && !lowest.contains('|') => format!(">={lowest}"),
        _ => range.to_owned(),
    }
}

/// A pattern that cannot be read names nothing.
fn globs<'a>(patterns: impl Iterator<Item = &'a str>) -> GlobSet {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        if let Ok(glob) = GlobBuilder::new(pattern).literal_separator(true).build() {
            set.add(glob);
        }
    }
    set.build().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use crate::testing::{Files, update};

    /// What is said of a project in which only `manifest` changes.
    fn said(files: &[(&str, &str)], manifest: &str, text: &str) -> String {
        let changed = [files, &[(manifest, text)]].concat();
        let changes = update(&Files::new(files), &Files::new(&changed)).changes;
        changes.iter().filter_map(|change| Some(change.to.as_ref()?.source.obstacle())).collect()
    }

    #[test]
    fn an_npm_manifest_is_held_against_its_lockfile() {
        let root = r#"{"workspaces": ["libs/*"], "dependencies": {"old": "1"}, "resolutions": {"**/b": "1.0.0"}}"#;
        let lock = "a@1:\n  version \"1.2.0\"\nb@1:\n  version \"1.0.0\"\n";
        let files = [("yarn.lock", lock), ("package.json", root), ("libs/own/package.json", r#"{"name": "own"}"#)];
        let asks =
            |manifest, dependency| said(&files, manifest, &format!(r#"{{"devDependencies": {{{dependency}}}}}"#));
        for met in [
            r#""a": "^1.1""#,
            r#""x": "npm:a@1.2.0""#,
            r#""a": "next""#,
            r#""b": "2""#,
            r#""own": "*""#,
            r#""x": "file:../x""#,
        ] {
            assert_eq!(asks("libs/new/package.json", met), "", "{met}");
        }
        for unmet in [r#""c": "1""#, r#""a": "^2""#, r#""a": "1.2.1""#, r#""c": "user/repo""#, r#""a": "user/repo""#] {
            assert!(
                asks("libs/new/package.json", unmet).contains("out of date: libs/new/package.json asks for"),
                "{unmet}"
            );
            assert_eq!(asks("examples/package.json", unmet), "");
        }
    }

    #[test]
    fn a_python_manifest_is_held_against_its_lockfile() {
        let uv = [("uv.lock", "version = 1\nrequires-python = '>=3.10'\n[[package]]\nname = 'a-a'\nversion = '1.2'\n")];
        let asks = |requirement| {
            said(&uv, "pyproject.toml", &format!("[project]\nname = 'Me'\ndependencies = [\"{requirement}\"]"))
        };
        assert_eq!(["A_a>=1", "me[x]", "b; python_version < '3.9'"].map(asks), ["", "", ""]);
        assert!(["a-a>=2", "b", "b; os_name == 'nt'"].map(asks).iter().all(|said| said.contains("out of date")));

        let poetry = [("poetry.lock", "[[package]]\nname = 'a'\nversion = '1.2'\nfiles = []\n")];
        let asks =
            |line| said(&poetry, "pyproject.toml", &format!("[tool.poetry.dependencies]\npython = '^3.9'\n{line}"));
        assert_eq!(["a = '^1.1'", "a = '*'"].map(asks), ["", ""]);
        assert!(["a = '^2'", "b = {version = '1'}"].map(asks).iter().all(|said| said.contains("out of date")));
    }
}
