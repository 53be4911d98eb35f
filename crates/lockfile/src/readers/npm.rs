//! `package-lock.json` and `npm-shrinkwrap.json`.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::Value;
use shipdiff_model::{
    Ecosystem,
    npm::{self, Alias, Dependency},
};

use crate::{
    Claim, Locked, Patch, Source,
    folder::{names_archive, path_of},
    identity::Bytes,
    tree::Project,
    value::{fields, items, table, unknown_field},
};

const SECTIONS: &str =
    "name version lockfileVersion requires packages dependencies npmExtensionHash packageExtensionsHash";
/// npm takes an entry for the package's manifest, so another field, such as `scripts` or `_resolved`, may be acted on.
const FIELDS: &str = "version resolved integrity dev license dependencies engines funding optional peer devOptional \
                      name link extraneous ideallyInert inBundle hasInstallScript hasShrinkwrap bin os cpu libc \
                      deprecated workspaces devDependencies optionalDependencies peerDependencies \
                      peerDependenciesMeta bundleDependencies acceptDependencies patched packageExtensionsApplied \
                      npmExtensionApplied";
const NESTED_FIELDS: &str =
    "version resolved integrity dev requires dependencies optional peer devOptional extraneous bundled from";
const MAX_BUNDLE_DEPTH: usize = 32;

pub fn parse(json: &Value, project: Project) -> Result<Vec<Locked>, String> {
    let mut found = Locked::unknown_sections(Ecosystem::Npm, json, SECTIONS);
    let nested = nested_entries(json)?;
    let packages = table(json, "packages")?;
    if packages.is_null() {
        found.extend(nested);
        return Ok(found);
    }
    for hash in [json, &packages[""]].into_iter().filter_map(|root| root.get("npmExtensionHash")) {
        found.push(Locked::unknown(Ecosystem::Npm, "(npm-extension)", "a script that npm runs as it installs", hash));
    }
    let flat = flat_entries(packages, project)?;
    found.extend(disagreements(&nested, &flat));
    found.extend(flat);
    found.extend(unlocked_addresses(packages));
    Ok(found)
}

fn locked(name: &str, version: &str, entry: &Value, known_fields: &str) -> Result<Locked, String> {
    if let Some(field) = unknown_field(entry, known_fields) {
        return Ok(Locked::with_unknown_field(Ecosystem::Npm, name, field, entry));
    }
    // Old releases of npm write `"resolved": false`.
    let is_text = |key: &&str| matches!(entry[*key], Value::String(_) | Value::Null | Value::Bool(false));
    let patch = &entry["patched"];
    let is_patch = patch.is_null() || (patch.is_object() && unknown_field(patch, "path integrity").is_none());
    if !["name", "version", "resolved", "integrity"].iter().all(is_text) || !is_patch {
        return Ok(Locked::unknown(Ecosystem::Npm, name, "an entry with a field of the wrong type", entry));
    }
    Locked::npm(name, version, entry["resolved"].as_str(), entry["integrity"].as_str())
}

/// The `packages` of versions 2 and 3.
fn flat_entries(packages: &Value, project: Project) -> Result<Vec<Locked>, String> {
    let bundled = bundled_paths(packages);
    let (mut found, mut patches) = (Vec::new(), BTreeMap::new());
    for (path, entry) in fields(packages) {
        let folder = folder_name(path);
        let name = entry["name"].as_str().or(folder).unwrap_or(path);
        if !is_canonical(path) {
            let what = format!("an entry at `{path}`, which is not a path as npm writes them");
            found.push(Locked::unknown(Ecosystem::Npm, name, &what, &format!("{path} {entry}")));
            continue;
        }
        if folder.is_none() {
            found.push(Locked::folder(Ecosystem::Npm, name, path));
        }
        match entry["resolved"].as_str() {
            Some(target) if entry["link"] == true => found.push(Locked::folder(Ecosystem::Npm, name, target)),
            Some(address) if let Some(path) = folder_in(address) => {
                found.push(Locked::folder(Ecosystem::Npm, name, path))
            }
            None if entry["link"] == true || folder.is_none() || bundled.contains(path.as_str()) => {}
            _ => {
                let patch = entry["patched"].is_object().then(|| {
                    let [path, hash] = ["path", "integrity"].map(|key| entry["patched"][key].as_str());
                    let paths = Vec::from_iter(path.map(str::to_owned));
                    let read = || Arc::new(Patch::read(paths, hash.unwrap_or_default(), project));
                    patches.entry((path, hash)).or_insert_with(read).clone()
                });
                let locked = locked(name, entry["version"].as_str().unwrap_or_default(), entry, FIELDS)?;
                found.push(Locked { patch, claims: claims(name, entry), ..locked });
            }
        }
    }
    Ok(found)
}

/// The dependencies from outside the registry that have no entry. `npm ci` refuses them, and `npm install` fetches them.
fn unlocked_addresses(packages: &Value) -> Vec<Locked> {
    let installed: BTreeSet<_> = fields(packages).filter_map(|(path, _)| folder_name(path)).collect();
    let mut found = Vec::new();
    for (_, entry) in fields(packages).filter(|(path, _)| folder_name(path).is_some()) {
        for (name, spec) in fields(&entry["dependencies"]).filter(|(name, _)| !installed.contains(name.as_str())) {
            let spec = spec.as_str().unwrap_or_default();
            if Dependency::parse(name, spec).source == npm::Source::Elsewhere && path_of(spec).is_none() {
                found.push(Locked::unversioned(Ecosystem::Npm, name, Source::Elsewhere(spec.to_owned())));
            }
        }
    }
    found
}

/// npm resolves a key as a path, so another spelling can reach `node_modules` without seeming to.
fn is_canonical(path: &str) -> bool {
    let is_plain = |name: &str| {
        !name.is_empty()
            && !name.ends_with(['.', ' '])
            && !name.contains(|c: char| c == '\\' || c == ':' || c.is_control())
            && (name == "node_modules" || name.to_uppercase() != "NODE_MODULES")
    };
    path.is_empty() || path.split('/').skip_while(|name| *name == "..").all(is_plain)
}

/// The path in a spec that names a folder.
fn folder_in(spec: &str) -> Option<&str> {
    path_of(spec).filter(|path| !names_archive(path))
}

/// What the entry makes npm run, link or fetch besides the archive.
fn claims(name: &str, entry: &Value) -> BTreeSet<Claim> {
    let mut claims = Claim::commands(name, &entry["bin"]);
    for (flag, claim) in [("hasInstallScript", Claim::InstallScript), ("hasShrinkwrap", Claim::Shrinkwrap)] {
        if !matches!(entry[flag], Value::Null | Value::Bool(false)) {
            claims.insert(claim);
        }
    }
    claims
}

/// `None` for the project and its workspaces.
pub fn folder_name(path: &str) -> Option<&str> {
    Some(path.rsplit_once("node_modules/")?.1)
}

/// The entries that come inside another's archive. npm goes by the other's `bundleDependencies` and what those need,
/// and fetches the rest whatever their `inBundle` says.
fn bundled_paths(packages: &Value) -> BTreeSet<&str> {
    let mut children: BTreeMap<&str, BTreeMap<&str, &str>> = BTreeMap::new();
    for (path, _) in fields(packages) {
        if let Some((parent, name)) = path.rsplit_once("/node_modules/") {
            children.entry(parent).or_default().insert(name, path);
        }
    }
    let mut bundled = BTreeSet::new();
    for (bundler, own_children) in &children {
        let entry = &packages[*bundler];
        if folder_name(bundler).is_none() || entry["inBundle"] == true || entry["link"] == true {
            continue;
        }
        let names = items(&entry["bundleDependencies"]).filter_map(Value::as_str);
        let mut pending: Vec<&str> = names.filter_map(|name| own_children.get(name).copied()).collect();
        while let Some(path) = pending.pop() {
            let entry = &packages[path];
            if entry["inBundle"] != true || entry["link"] == true || !bundled.insert(path) {
                continue;
            }
            // A name means the nearest folder that has it, from the package up to the bundler.
            let ancestors = path.rmatch_indices("/node_modules/").map(|(at, _)| &path[..at]);
            let folders = std::iter::once(path).chain(ancestors).take_while(|folder| folder.len() >= bundler.len());
            let scopes: Vec<_> = folders.take(MAX_BUNDLE_DEPTH).filter_map(|folder| children.get(folder)).collect();
            for kind in ["dependencies", "optionalDependencies", "peerDependencies"] {
                for (name, _) in fields(&entry[kind]) {
                    pending.extend(scopes.iter().find_map(|scope| scope.get(name.as_str()).copied()));
                }
            }
        }
    }
    bundled
}

/// The `dependencies` of versions 1 and 2.
fn nested_entries(json: &Value) -> Result<Vec<Locked>, String> {
    let (mut found, mut pending) = (Vec::new(), vec![json]);
    while let Some(parent) = pending.pop() {
        for (name, entry) in fields(table(parent, "dependencies")?) {
            pending.push(entry);
            let version = entry["version"].as_str().unwrap_or_default();
            let (name, version) = match Alias::parse(version) {
                Some(alias) if !alias.spec.is_empty() => (alias.name, alias.spec),
                _ => (name.as_str(), version),
            };
            // What the project itself bundles is fetched like any other package.
            let is_bundled = entry["bundled"] == true && !std::ptr::eq(parent, json) && !version.contains([':', '/']);
            match folder_in(version) {
                Some(path) if !entry["resolved"].is_string() => found.push(Locked::folder(Ecosystem::Npm, name, path)),
                _ if is_bundled && !entry["resolved"].is_string() => {}
                _ => found.push(locked(name, version, entry, NESTED_FIELDS)?),
            }
        }
    }
    Ok(found)
}

/// Version 2 says everything twice, and npm 6 installs from the copy that later releases ignore.
fn disagreements(nested: &[Locked], flat: &[Locked]) -> Vec<Locked> {
    let releases: BTreeSet<_> = flat.iter().map(|entry| (&entry.package, &entry.version, Bytes::of(entry))).collect();
    let others: BTreeSet<_> = flat.iter().filter(|entry| !entry.source.is_registry()).map(Bytes::of).collect();
    let agrees = |entry: &Locked| {
        // The two copies spell the name and version of a git or URL dependency differently.
        let is_same_foreign = entry.source.is_foreign() && others.contains(&Bytes::of(entry));
        is_same_foreign || releases.contains(&(&entry.package, &entry.version, Bytes::of(entry)))
    };
    let report = |entry: &Locked| {
        let name = format!("{} (npm 6)", entry.package.name);
        if let Source::Folder(path) = &entry.source {
            return Locked::folder(Ecosystem::Npm, &name, path);
        }
        let what = format!("{} from {}, which only npm 6 would install", entry.version, entry.source);
        Locked::unknown(Ecosystem::Npm, &name, &what, &entry.pins().join(" "))
    };
    nested.iter().filter(|entry| !agrees(entry)).map(report).collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::entries;

    #[test]
    fn reads_releases_aliases_commits_and_archives() {
        let lock = r#"{"lockfileVersion": 3, "packages": {"": {}, "libs/own": {}, "node_modules/own": {"link": true, "resolved": "libs/own"},
        "node_modules/a": {"version": "1.0.0", "integrity": "sha1-AAAA sha512-AQID", "bundleDependencies": ["inner"]},
        "node_modules/a/node_modules/inner": {"version": "1.0.0", "inBundle": true},
        "node_modules/alias": {"name": "@s/b", "version": "2.0.0"},
        "node_modules/c": {"version": "3.0.0", "resolved": "git+ssh://git@example.com/c.git#COMMIT"},
        "node_modules/d": {"version": "4.0.0", "resolved": "file:d.tgz", "integrity": "sha512-AQID"}}}"#;
        let expected = [
            "@s/b 2.0.0 from the registry",
            "a 1.0.0 from the registry sha512:010203",
            "c 3.0.0 from git example.com/c#COMMIT",
            "d 4.0.0 from file:d.tgz sha512:010203",
        ];
        assert_eq!(entries(lock), expected);
    }

    #[test]
    fn reads_the_fields_of_version_4() {
        let lock = r#"{"lockfileVersion": 4, "packages": {"": {"npmExtensionHash": "sha512-A", "packageExtensionsHash": "sha512-B"},
        "node_modules/a": {"version": "1.0.0", "patched": {"path": "a.patch", "integrity": "sha512-C"}},
        "node_modules/b": {"version": "1.0.0", "packageExtensionsApplied": {}, "npmExtensionApplied": {}},
        "node_modules/c": {"version": "1.0.0", "future": true}}}"#;
        let expected = [
            "(npm-extension) from a script that npm runs as it installs",
            "a 1.0.0 from the registry patch a.patch sha512-C",
            "b 1.0.0 from the registry",
            "c 1.0.0 from an entry with the unknown field future",
        ];
        assert_eq!(entries(lock), expected);
    }

    #[test]
    fn the_copy_for_npm_6_counts_only_where_it_differs() {
        let lock = r#"{"lockfileVersion": 2, "packages": {"node_modules/a": {"version": "1.0.0"},
        "node_modules/c": {"version": "3.0.0", "resolved": "git+ssh://git@example.com/c.git#COMMIT"}},
        "dependencies": {"a": {"version": "1.0.1"}, "c": {"version": "git+https://example.com/c.git#COMMIT"}, "own": {"version": "file:own"}}}"#;
        let expected = [
            "a 1.0.0 from the registry",
            "a (npm 6) from 1.0.1 from the registry, which only npm 6 would install",
            "c 3.0.0 from git example.com/c#COMMIT",
        ];
        assert_eq!(entries(lock), expected);
    }

    #[test]
    fn an_address_without_an_entry_is_one() {
        let entry = r#"{"version": "1.0.0", "dependencies": {"b": "https://example.com/b.tgz"}}"#;
        let lock = format!(r#"{{"lockfileVersion": 3, "packages": {{"node_modules/a": {entry}}}}}"#);
        assert_eq!(entries(&lock), ["a 1.0.0 from the registry", "b from https://example.com/b.tgz"]);
    }
}
