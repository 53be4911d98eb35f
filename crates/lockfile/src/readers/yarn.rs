//! `yarn.lock`: the classic format, which is not YAML, and the later one, which is.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use serde_json::Value;
use shipdiff_model::{
    Checksum, Ecosystem,
    npm::{self, Alias, Dependency, split_name},
};

use crate::{
    Claim, Commit, Locked, Patch, Source,
    entry::{is_npm_version, shared},
    folder::{from_workspace, names_archive, path_of},
    text::{decoded, parameter},
    tree::Project,
    value::{fields, is_among},
    workspaces,
};

const CLASSIC_FIELDS: &str = "version resolved integrity name uid registry";
const CLASSIC_LISTS: &str = "dependencies optionalDependencies peerDependencies permissions";
const MAX_ADDRESSES: usize = 64;
/// YAML allows a key of 1,024 characters, unless it is marked with `?`.
const MAX_PLAIN_KEY_BYTES: usize = 1000;

#[derive(Default)]
struct ClassicEntry<'a> {
    patterns: &'a str,
    fields: HashMap<&'a str, &'a str>,
    /// The list that the last line has opened or is in.
    list: Option<&'a str>,
    /// Each as a name and a range.
    dependencies: Vec<(&'a str, &'a str)>,
    unknown_lines: Vec<&'a str>,
}

impl<'a> ClassicEntry<'a> {
    fn add_line(&mut self, line: &'a str) {
        let (key, value) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        let key = key.trim_matches(['"', ':']);
        if let Some(list) = self.list.filter(|_| line.starts_with("    ")) {
            if matches!(list, "dependencies" | "optionalDependencies") {
                self.dependencies.push((key, value.trim().trim_matches('"')));
            }
            return;
        }
        self.list = (value.is_empty() && is_among(key, CLASSIC_LISTS)).then_some(key);
        match single_value(value.trim()) {
            Some(value) if is_among(key, CLASSIC_FIELDS) => drop(self.fields.insert(key, value)),
            _ if self.list.is_some() => {}
            _ => self.unknown_lines.push(line),
        }
    }

    /// The dependencies that it is the entry of, each as a name and a range.
    fn patterns(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let patterns = self.patterns.split(',').map(|pattern| pattern.trim().trim_matches('"'));
        patterns.map(|pattern| split_name(pattern).unwrap_or((pattern, "")))
    }

    fn locked(&self) -> Result<Vec<Locked>, String> {
        let patterns: Vec<_> = self.patterns().collect();
        let (name, range) = patterns[0];
        let name = Alias::parse(range).map_or(name, |alias| alias.name);
        let version = self.fields.get("version").ok_or_else(|| format!("the entry of {name} has no version"))?;
        let (resolved, integrity) = (self.fields.get("resolved").copied(), self.fields.get("integrity").copied());
        if !self.unknown_lines.is_empty() {
            let mut contents = vec![*version, resolved.unwrap_or_default(), integrity.unwrap_or_default()];
            contents.extend(&self.unknown_lines);
            let what = format!("an entry with the unknown line {}", self.unknown_lines[0].trim());
            return Ok(vec![Locked::unknown(Ecosystem::Npm, name, &what, &contents.join("\n"))]);
        }
        if let Some(resolved) = resolved {
            return Ok(vec![resolved_entry(name, version, resolved, integrity)?]);
        }
        // Without `resolved`, yarn fetches what a pattern says.
        let is_address =
            |range: &&str| Alias::parse(range).is_none() && (range.contains([':', '/']) || range.starts_with('.'));
        let mut addresses: Vec<_> = patterns.iter().map(|(_, range)| Some(*range).filter(is_address)).collect();
        addresses.dedup();
        if addresses.len() > MAX_ADDRESSES {
            return Ok(vec![Locked::unknown(Ecosystem::Npm, name, "an entry with many addresses", &self.patterns)]);
        }
        addresses.into_iter().map(|address| Locked::npm(name, version, address, integrity)).collect()
    }
}

fn resolved_entry(name: &str, version: &str, resolved: &str, integrity: Option<&str>) -> Result<Locked, String> {
    let (address, fragment) = resolved.split_once('#').unwrap_or((resolved, ""));
    // yarn clones any address that ends so, which npm does not.
    if address.ends_with(".git")
        && let Some(commit) = Commit::new(address, fragment)
    {
        return Locked::new(Ecosystem::Npm, name, version, Source::Git(commit));
    }
    let archive = Locked::npm(name, version, Some(address), integrity)?;
    if !matches!(archive.source, Source::Registry(_) | Source::Archive(_)) {
        return Locked::npm(name, version, Some(resolved), integrity);
    }
    if archive.checksums.is_empty() && !fragment.is_empty() {
        return Ok(Locked { checksums: Vec::from_iter(Checksum::from_hex("sha1", fragment)), ..archive });
    }
    Ok(archive)
}

/// The text of one word or one string. yarn would read more on the line as further fields.
fn single_value(text: &str) -> Option<&str> {
    match text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) => (!inner.contains(['"', '\\'])).then_some(inner),
        None => (!text.is_empty() && !text.contains([' ', '"', ','])).then_some(text),
    }
}

pub fn parse_classic(text: &str, project: Project) -> Result<Vec<Locked>, String> {
    let mut entries: Vec<ClassicEntry> = Vec::new();
    for (index, line) in text.lines().enumerate() {
        if line.trim().is_empty() || line.trim_start().starts_with('#') {
            continue;
        }
        match (line.starts_with([' ', '\t']), line.trim_end().strip_suffix(':'), entries.last_mut()) {
            (false, Some(patterns), _) => entries.push(ClassicEntry { patterns, ..ClassicEntry::default() }),
            (true, _, Some(entry)) => entry.add_line(line),
            _ => return Err(format!("line {} is not part of a yarn.lock entry", index + 1)),
        }
    }
    let mut found = entries.iter().map(ClassicEntry::locked).collect::<Result<Vec<_>, _>>()?.concat();
    found.extend(unlocked_dependencies(&entries, project));
    Ok(found)
}

/// yarn fetches a dependency that has no entry even with `--frozen-lockfile`, unless a workspace has its name.
fn unlocked_dependencies(entries: &[ClassicEntry], project: Project) -> Vec<Locked> {
    let locked: HashSet<_> = entries.iter().flat_map(ClassicEntry::patterns).collect();
    let workspaces = LazyCell::new(|| workspaces::npm_names(project));
    let mut found = Vec::new();
    for (name, range) in entries.iter().flat_map(|entry| &entry.dependencies).filter(|wanted| !locked.contains(wanted))
    {
        let dependency = Dependency::parse(name, range);
        let source = match dependency.source {
            npm::Source::Elsewhere => Source::Elsewhere((*range).to_owned()),
            _ if dependency.name == *name && workspaces.contains(*name) => continue,
            _ => Source::Unreviewable(format!("{name}@{range}")),
        };
        found.push(Locked::unversioned(Ecosystem::Npm, name, source));
    }
    found
}

pub fn parse_berry(documents: &[Value], project: Project) -> Result<Vec<Locked>, String> {
    let mut found = Vec::new();
    for document in documents {
        let cache_key = document["__metadata"].get("cacheKey").map(Value::to_string).unwrap_or_default();
        let cache_format = shared(cache_key.trim_matches('"'));
        let mut resolutions: BTreeMap<String, Resolution> = BTreeMap::new();
        for (key, entry) in fields(document).filter(|(key, _)| *key != "__metadata") {
            let locator = entry["resolution"].as_str().unwrap_or_default();
            let (_, reference) =
                split_name(locator).ok_or_else(|| format!("the entry {key:.100} has no resolution"))?;
            // What a patch applies to is fetched too, whether or not it has an entry.
            match reference.strip_prefix("patch:").and_then(|rest| rest.split_once('#')) {
                Some((target, patch)) => {
                    let resolution = resolutions.entry(decoded(target)).or_default();
                    resolution.add_patch(patch, project);
                }
                None => resolutions.entry(locator.to_owned()).or_default().entries.push(entry),
            }
        }
        for (locator, Resolution { mut entries, patch_paths, patch_hashes }) in resolutions {
            if entries.is_empty() {
                entries.push(&Value::Null);
            }
            let is_patched = !patch_paths.is_empty();
            let patch = is_patched.then(|| Arc::new(Patch::read(patch_paths, &patch_hashes.join(" "), project)));
            for entry in entries {
                let unpatched = berry_entries(&locator, entry, &cache_format)?;
                found.extend(unpatched.into_iter().map(|locked| Locked { patch: patch.clone(), ..locked }));
            }
        }
    }
    Ok(found)
}

#[derive(Default)]
struct Resolution<'a> {
    entries: Vec<&'a Value>,
    patch_paths: Vec<String>,
    patch_hashes: Vec<String>,
}

impl Resolution<'_> {
    /// Reads `PATHS::hash=…&locator=…`, and leaves out the patches that come with yarn.
    fn add_patch(&mut self, text: &str, project: Project) {
        let (paths, parameters) = text.split_once("::").unwrap_or((text, ""));
        let paths_before = self.patch_paths.len();
        for path in decoded(paths).split('&').map(|path| path.trim_start_matches("optional!")) {
            let builtin = path.trim_start_matches('~').strip_prefix("builtin<").and_then(|rest| rest.strip_suffix('>'));
            // `~/` is the project's folder.
            let from_project = path.strip_prefix("~/").map(str::to_owned);
            let file = from_project.unwrap_or_else(|| from_locator(path.trim_start_matches("./"), parameters));
            // Releases of yarn differ in which of these names they take for a file's.
            if builtin.is_none_or(|name| name.contains('>')) || project.bytes(&file).is_some() {
                self.patch_paths.push(file);
            }
        }
        if self.patch_paths.len() > paths_before {
            self.patch_hashes.extend(parameter(parameters, "hash"));
        }
    }
}

/// Older releases of yarn write keys that are too long for YAML.
pub fn mark_long_keys(text: &str) -> String {
    let mut marked = String::with_capacity(text.len());
    for line in text.lines() {
        match line.trim_end().strip_suffix(':') {
            Some(key) if key.len() > MAX_PLAIN_KEY_BYTES && !key.starts_with([' ', '#', '?']) => {
                marked.extend(["? ", key, "\n:\n"]);
            }
            _ => marked.extend([line, "\n"]),
        }
    }
    marked
}

/// A path starts from the package that the parameter `locator` names.
fn from_locator(path: &str, parameters: &str) -> String {
    let parent = parameter(parameters, "locator");
    let workspace = parent.as_deref().and_then(split_name).and_then(|(_, parent)| parent.strip_prefix("workspace:"));
    from_workspace(workspace.unwrap_or_default(), path)
}

/// `URL#commit=…`, which may name a workspace of the repository too.
fn berry_commit(reference: &str) -> Option<(Commit, String)> {
    let (address, parameters) = reference.split_once('#')?;
    let workspace = parameter(parameters, "workspace");
    if parameters.split('&').count() != 1 + usize::from(workspace.is_some()) {
        return None;
    }
    let id = parameter(parameters, "commit")?;
    let is_cloned = !address.starts_with("http") || address.ends_with(".git");
    let commit = if is_cloned { Commit::new(address, &id) } else { Commit::of_npm_spec(&format!("{address}#{id}")) };
    Some((commit?, workspace.unwrap_or_default()))
}

fn berry_entries(locator: &str, entry: &Value, cache_format: &str) -> Result<Vec<Locked>, String> {
    let (name, reference) = split_name(locator).ok_or_else(|| format!("`{locator:.100}` names no package"))?;
    // On disk, a reference is `PATH#PATH::locator=…`.
    if let Some(rest) = path_of(reference) {
        let (paths, parameters) = rest.split_once("::").unwrap_or((rest, ""));
        if !paths.split('#').any(names_archive) {
            let folder = |path| Locked::folder(Ecosystem::Npm, name, &from_locator(path, parameters));
            return Ok(paths.splitn(2, '#').map(folder).collect());
        }
    }
    let version = entry["version"].as_str().unwrap_or_default();
    let release = reference.strip_prefix("npm:").map(|rest| rest.split_once("::__archiveUrl=").unwrap_or((rest, "")));
    let locked = match (release, berry_commit(reference)) {
        (Some((version, archive)), _) if is_npm_version(version) && !archive.contains('&') => {
            Locked::npm(name, version, Some(&decoded(archive)), None)?
        }
        (_, Some((commit, workspace))) => {
            Locked::new(Ecosystem::Npm, name, version, Source::Git(commit))?.within(&workspace)
        }
        _ => Locked::new(Ecosystem::Npm, name, version, Source::Elsewhere(reference.to_owned()))?,
    };
    // The hash changes with the cache's format, so that is made part of it.
    let with_format = |hash: &str| if hash.contains('/') { hash.to_owned() } else { format!("{cache_format}/{hash}") };
    // yarn does not hold a package to its checksum if it is only for some platforms, or that is of another format.
    let has_own_format = |hash: &String| cache_format.is_empty() || hash.split('/').next() == Some(cache_format);
    let is_checked = |hash: &String| entry.get("conditions").is_none() && has_own_format(hash);
    let private_hash = entry["checksum"].as_str().map(with_format).filter(is_checked);
    Ok(vec![Locked { private_hash, claims: Claim::commands(name, &entry["bin"]), ..locked }])
}

#[cfg(test)]
mod tests {
    use crate::testing::{Files, between, entries, rows, update};

    #[test]
    fn a_dependency_without_an_entry_is_one() {
        let project = |dependency: &str| {
            let lock = format!(
                "a@1:\n  version \"1.0.0\"\n  dependencies:\n    {dependency}\n\"b@>=1 <2\":\n  version \"1.0.0\"\n"
            );
            let (root, own) = (r#"{"workspaces": ["own"]}"#, r#"{"name": "own"}"#);
            Files::new(&[("yarn.lock", lock.as_str()), ("package.json", root), ("own/package.json", own)])
        };
        let changed = |dependency| update(&project(r#"b ">=1 <2""#), &project(dependency)).changes.len();
        assert_eq!(changed(r#"own "^1""#), 0);
        let unlocked = [r#"c "https://example.com/c.tgz""#, r#"c "1.0.0""#, r#"b "npm:a@1""#, r#"own "npm:c@1""#];
        assert_eq!(unlocked.map(changed), [1; 4]);
    }

    #[test]
    fn a_checksum_vouches_for_no_other_address_and_only_in_the_lockfiles_format() {
        let lock = |archive: &str, hash: &str| {
            format!("__metadata: {{cacheKey: 10c0}}\na: {{resolution: 'a@npm:1.0.0{archive}', checksum: {hash}}}\n")
        };
        let changed = |new: String| rows(&between(&lock("", "10c0/ab"), &new, &Default::default()));
        assert_eq!(changed(lock("", "9/ab")), ["a 1.0.0 → 1.0.0 changed; it is no longer pinned by a hash"]);
        assert_eq!(changed(lock("::__archiveUrl=https://example.com/a/-/a.tgz", "10c0/ab")).len(), 1);
    }

    #[test]
    fn a_file_that_is_named_like_a_builtin_patch_is_a_patch() {
        let lock = "__metadata: {}\na: {resolution: 'a@patch:a@npm%3A1.0.0#builtin<a>b>::hash=cd'}\n";
        assert_eq!(entries(lock), ["a 1.0.0 from the registry patch builtin<a>b> cd"]);
    }

    #[test]
    fn reads_the_classic_format() {
        let lock = "\"alias@npm:a@^1\":\n  version \"1.0.0\"\n  resolved \"https://example.com/a/-/a-1.0.0.tgz#ab\"\n\
        b@x:\n  version \"1.0.0\"\n  resolved \"https://example.com/b.git#COMMIT\"\n\
        \"own@file:own\":\n  version \"1.0.0\"\n\"c@file:c\", \"c@https://example.com/c.tgz\":\n  version \"1.0.0\"\n";
        let expected = [
            "a 1.0.0 from https://example.com/a/-/a-1.0.0.tgz sha1:ab",
            "b 1.0.0 from git example.com/b#COMMIT",
            "c 1.0.0 from https://example.com/c.tgz",
        ];
        assert_eq!(entries(lock), expected);
    }

    #[test]
    fn reads_the_later_format() {
        let lock = "__metadata: {version: 8}\nown: {resolution: 'own@workspace:own'}\na: {resolution: 'a@npm:1.0.0'}\n\
        patched: {resolution: 'a@patch:a@npm%3A1.0.0#./a.patch::hash=ab&locator=own%40workspace%3Aown'}\n\
        b: {resolution: 'b@patch:b@npm%3A1.0.0#optional!builtin<compat/b>::hash=cd'}\n\
        c: {version: 1.0.0, resolution: 'c@https://example.com/c.git#workspace=w&commit=COMMIT'}\n";
        let expected = [
            "a 1.0.0 from the registry patch own/a.patch ab",
            "b 1.0.0 from the registry",
            "c 1.0.0 from git example.com/c#COMMIT folder w",
        ];
        assert_eq!(entries(lock), expected);
    }
}
