//! What a project's manifests ask for and its lockfile does not lock. An installer then picks a release by itself.

use std::collections::{BTreeMap, BTreeSet};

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
    workspaces,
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

/// By package, the ranges that the project's manifests ask for.
pub fn asked(lockfile: &Lockfile, tool: Tool, input: &Input) -> Asked {
    let mut check = Check::new(lockfile, input.project());
    match tool {
        Tool::Npm | Tool::Npm6 | Tool::Pnpm | Tool::Yarn | Tool::Bun | Tool::Deno => check.npm_workspaces(),
        Tool::Uv | Tool::Poetry | Tool::Pdm => check.python_projects(tool),
        Tool::Pipenv => check.pipfile(),
        Tool::Pip | Tool::Pylock => {
            check.python_projects(Tool::Uv);
            check.requirements_source(&input.path);
        }
    }
    check.asked
}

type Asked = BTreeMap<String, Vec<String>>;

struct Check<'a> {
    asked: Asked,
    lockfile: &'a Lockfile,
    project: Project<'a>,
    locked: BTreeMap<&'a str, Vec<&'a Locked>>,
    /// The project's own packages.
    own: BTreeSet<String>,
    aliases: BTreeSet<String>,
    /// The packages for which the project's settings put another version or package in the place of what it asks for.
    overridden: BTreeSet<String>,
    commits: BTreeSet<&'a str>,
    /// Those of the other entries that come from no registry. One may hold a short commit.
    addresses: String,
    missing: BTreeSet<Missing>,
}

impl<'a> Check<'a> {
    fn new(lockfile: &'a Lockfile, project: Project<'a>) -> Self {
        let mut locked: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for entry in &lockfile.entries {
            locked.entry(entry.package.name.as_str()).or_default().push(&**entry);
        }
        let own = lockfile.own.iter().map(|entry| entry.package.name.clone()).collect();
        let (mut commits, mut addresses) = (BTreeSet::new(), String::new());
        for entry in lockfile.entries.iter().filter(|entry| !entry.source.is_registry()) {
            match &entry.source {
                Source::Git(commit) => _ = commits.insert(commit.id.as_str()),
                other => addresses += &format!("{other}\n"),
            }
        }
        let (aliases, overridden, missing) = (lockfile.aliases(), BTreeSet::new(), BTreeSet::new());
        Self { asked: Asked::new(), lockfile, project, locked, own, aliases, overridden, commits, addresses, missing }
    }

    fn note_asked(&mut self, name: &str, range: &str) {
        self.asked.entry(name.to_owned()).or_default().push(range.to_owned());
    }

    fn report(&mut self, dependency: String, manifest: &str) {
        self.missing.insert(Missing { dependency, manifest: join(self.project.folder, manifest) });
    }

    /// `range` may be one version. What is neither, such as a tag, is met by any.
    fn has_release(&self, ecosystem: Ecosystem, name: &str, range: &str) -> bool {
        if self.overridden.contains(name) || self.own.contains(name) {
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
        if let Some(commit) = commit {
            return self.commits.contains(commit.id.as_str()) || self.addresses.contains(&commit.id[..7]);
        }
        let mut namesakes = self.locked.get(name).into_iter().flatten();
        self.own.contains(name)
            || self.aliases.contains(name)
            || namesakes.any(|entry| !entry.source.is_registry())
            // An address may also be that of a registry's own archive, which only the lockfile's text shows.
            || self.lockfile.texts.iter().any(|file| file.text.contains(spec))
    }

    fn npm_workspaces(&mut self) {
        let root = self.project.parsed("package.json");
        let pnpm = self.project.parsed("pnpm-workspace.yaml");
        let mut manifests = vec![("package.json".to_owned(), root.clone())];
        for path in workspaces::npm_manifests(self.project, &root, &pnpm) {
            let manifest = self.project.parsed(&path);
            self.own.extend(manifest["name"].as_str().map(str::to_owned));
            if pnpm["sharedWorkspaceLockfile"] != false && !self.has_own_lockfile(&path) {
                manifests.push((path, manifest));
            }
        }
        let overrides = [&root["overrides"], &root["resolutions"], &root["pnpm"]["overrides"]];
        let mut overridden: BTreeSet<_> =
            overrides.iter().flat_map(|table| self.npm_overrides(table, "package.json", true)).collect();
        overridden.extend(self.npm_overrides(&pnpm["overrides"], "pnpm-workspace.yaml", true));
        self.overridden = overridden;

        let left_out = [&root["pnpm"], &pnpm].map(|settings| &settings["ignoredOptionalDependencies"]);
        let left_out = workspaces::globs(left_out.into_iter().flat_map(items).filter_map(Value::as_str));
        for (path, manifest) in &manifests {
            // Of a name that is in several lists, each tool locks only one range.
            let mut specs: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for list in ["dependencies", "devDependencies", "optionalDependencies"] {
                let is_wanted = |key: &str| list != "optionalDependencies" || !left_out.is_match(key);
                for (key, spec) in fields(&manifest[list]).filter(|(key, _)| is_wanted(key)) {
                    specs.entry(key).or_default().push(from_catalog(key, spec.as_str().unwrap_or_default(), &pnpm));
                }
            }
            for (key, specs) in specs {
                if let Dependency { name, source: npm::Source::Registry(range) } = Dependency::parse(key, specs[0]) {
                    self.note_asked(name, range);
                }
                if !specs.iter().any(|spec| self.has_npm_dependency(key, spec)) {
                    self.report(format!("{key}@{}", specs[0]), path);
                }
            }
        }
    }

    /// Reports the overrides of locked packages that the lockfile does not follow, and gives the names in all of them.
    fn npm_overrides(&mut self, table: &Value, manifest: &str, is_top: bool) -> Vec<String> {
        let mut names = Vec::new();
        for (selector, value) in fields(table) {
            let name = overridden_name(selector);
            // One that is only for some dependents or versions may find none, so a range there says nothing.
            let is_for_all = is_top && selector.trim_start_matches("**/") == name;
            if let Some(spec) = value.as_str().or(value["."].as_str())
                && (is_for_all || spec.contains([':', '/']))
                && self.locked.contains_key(name)
                && !self.has_npm_dependency(name, spec)
            {
                self.report(format!("{name}@{spec}"), manifest);
            }
            names.push(name.to_owned());
            names.extend(self.npm_overrides(value, manifest, false));
        }
        names
    }

    fn has_own_lockfile(&self, manifest: &str) -> bool {
        let name = self.lockfile.path.rsplit('/').next().unwrap_or_default();
        self.project.bytes(&join(folder_of(manifest), name)).is_some()
    }

    fn has_npm_dependency(&self, key: &str, spec: &str) -> bool {
        let Dependency { name, source } = Dependency::parse(key, spec);
        let is_locked = match source {
            npm::Source::Registry(range) => self.has_release(Ecosystem::Npm, name, range),
            npm::Source::Catalog => self.has_release(Ecosystem::Npm, name, "") || self.aliases.contains(name),
            npm::Source::Workspace => true,
            npm::Source::Elsewhere if spec.starts_with('.') || path_of(spec).is_some() => true,
            npm::Source::Elsewhere => self.has_foreign(name, spec, Commit::of_npm_spec(spec)),
        };
        is_locked || self.overridden.contains(key) || self.has_jsr_package(key)
    }

    /// A package of JSR is locked under another name.
    fn has_jsr_package(&self, key: &str) -> bool {
        let jsr_name = format!("@jsr/{}", key.trim_start_matches('@').replace('/', "__"));
        self.locked.contains_key(jsr_name.as_str())
    }

    fn python_projects(&mut self, tool: Tool) {
        let root = self.project.parsed("pyproject.toml");
        let uv = &root["tool"]["uv"];
        let overrides = [&uv["override-dependencies"], &uv["exclude-dependencies"], &root["tool"]["pdm"]["resolution"]];
        let words = overrides.map(Value::to_string).concat();
        self.overridden = words.split(|c: char| "\"<>=~![;@ ".contains(c)).map(normalize_name).collect();
        let mut manifests = Vec::new();
        if tool == Tool::Uv {
            let excluded = items(&uv["workspace"]["exclude"]).filter_map(Value::as_str);
            let excluded: Vec<Value> = excluded.map(|pattern| format!("!{pattern}").into()).collect();
            let members = workspaces::manifests(
                self.project,
                "pyproject.toml",
                items(&uv["workspace"]["members"]).chain(&excluded),
            );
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
            let range = spec["version"].as_str().or(spec.as_str()).unwrap_or_default();
            self.note_asked(&normalize_name(name), range);
            // One that is only for some machines may be left out of the lockfile.
            if spec.is_array() || ["python", "markers", "platform", "path"].iter().any(|key| spec.get(key).is_some()) {
                continue;
            }
            if !self.has_release(Ecosystem::Pypi, &normalize_name(name), &poetry_range(range)) {
                self.report(format!("{name} {range}").trim_end().to_owned(), manifest);
            }
        }
    }

    fn python_requirement(&mut self, text: &str, manifest: &str) {
        let Ok(requirement) = Requirement::parse(text) else { return };
        self.note_asked(&requirement.name, &requirement.range());
        let needed = Marker::parse(requirement.marker).and(Marker::parse(&self.lockfile.environments));
        let is_locked = match requirement.url() {
            Some(url) => self.has_foreign(&requirement.name, url, url.split('#').next().and_then(Commit::of_pip_url)),
            None => self.has_release(Ecosystem::Pypi, &requirement.name, &requirement.range()),
        };
        if !is_locked && needed.may_hold(&Machines::default()) {
            self.report(format!("{}{}", requirement.name, requirement.range()), manifest);
        }
    }
}

/// The package in `a`, `a@<2`, `parent@1>a` or `**/parent/@scope/a`.
fn overridden_name(selector: &str) -> &str {
    let starts_name = |text: &&str| text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '@');
    let path = selector.rsplit('>').find(starts_name).unwrap_or(selector);
    let name = npm::last_name(path);
    npm::split_name(name).map_or(name, |(name, _)| name)
}

/// What `catalog:` stands for in pnpm's settings. Any other spec stays as it is.
fn from_catalog<'a>(key: &str, spec: &'a str, pnpm: &'a Value) -> &'a str {
    let catalog = match spec.strip_prefix("catalog:") {
        Some("" | "default") => pnpm.get("catalog").unwrap_or(&pnpm["catalogs"]["default"]),
        Some(name) => &pnpm["catalogs"][name],
        None => return spec,
    };
    catalog[key].as_str().unwrap_or(spec)
}

/// Poetry's `^1.2` and `~1.2` as far as their lower bound, which is what an upgrade raises.
fn poetry_range(range: &str) -> String {
    match range.strip_prefix(['^', '~']) {
        Some(lowest) if !lowest.starts_with('=') && !lowest.contains('|') => format!(">={lowest}"),
        _ => range.to_owned(),
    }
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
    fn overrides_and_catalogs_count_and_what_a_tool_leaves_out_does_not() {
        let files = [("pnpm-lock.yaml", "lockfileVersion: '9.0'\npackages: {a@1.2.0: {}}\n"), ("package.json", "{}")];
        let is_behind = |manifest| !said(&files, "package.json", manifest).is_empty();
        assert!(is_behind(r#"{"resolutions": {"**/a": "^2"}}"#));
        assert!(is_behind(r#"{"overrides": {"b": {"a": "https://example.com/a.tgz"}}}"#));
        assert!(!is_behind(r#"{"pnpm": {"overrides": {"b>a": "^2", "a@>=3": "4", "c": "1"}}}"#));
        assert!(!is_behind(r#"{"dependencies": {"a": "^2"}, "devDependencies": {"a": "^1"}}"#));
        assert!(!is_behind(r#"{"optionalDependencies": {"b": "1"}, "pnpm": {"ignoredOptionalDependencies": ["b"]}}"#));

        let files = [files[0], ("package.json", r#"{"workspaces": ["p/*"], "dependencies": {"a": "catalog:"}}"#)];
        assert_eq!(said(&files, "pnpm-workspace.yaml", "catalog: {a: ^1}"), "");
        assert!(said(&files, "pnpm-workspace.yaml", "catalog: {a: ^2}").contains("asks for a@^2"));
        assert_eq!(said(&files, "p/.old/package.json", r#"{"dependencies": {"b": "1"}}"#), "");
    }

    #[test]
    fn a_requirement_for_machines_that_the_lockfile_is_not_for_is_not_missing() {
        let package = "[[package]]\nname = 'a'\nversion = '1'\n";
        let targets = "[[metadata.targets]]\nrequires_python = '>=3.10'\nplatform = 'manylinux_2_17_x86_64'";
        for (path, start) in [
            (
                "uv.lock",
                "version = 1\nrequires-python = '>=3'\nsupported-markers = [\"sys_platform == 'linux'\"]".to_owned(),
            ),
            ("pdm.lock", format!("[metadata]\nlock_version = '4.5.0'\n{targets}")),
        ] {
            let lock = format!("{start}\n{package}");
            let asks = |system| {
                let manifest = format!("[project]\ndependencies = [\"b; sys_platform == '{system}'\"]");
                said(&[(path, &lock)], "pyproject.toml", &manifest)
            };
            assert_eq!(["win32", "linux"].map(|system| asks(system).is_empty()), [true, false], "{path}");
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
