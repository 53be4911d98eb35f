//! `package-lock.json` and `npm-shrinkwrap.json`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use shipdiff_archive::Ecosystem;
use shipdiff_model::npm::Alias;

use super::{Locked, Source, entry::is_folder, fields, items, table, unknown_field};

const SECTIONS: &str = "name version lockfileVersion requires packages dependencies";
/// npm takes an entry for the package's manifest, so another field, such as `scripts` or `_resolved`, may be acted on.
const FIELDS: &str = "version resolved integrity dev license dependencies engines funding optional peer devOptional \
                      name link extraneous ideallyInert inBundle hasInstallScript hasShrinkwrap bin os cpu libc \
                      deprecated workspaces devDependencies optionalDependencies peerDependencies \
                      peerDependenciesMeta bundleDependencies acceptDependencies";
const NESTED_FIELDS: &str =
    "version resolved integrity dev requires dependencies optional peer devOptional extraneous bundled from";
const MAX_BUNDLE_DEPTH: usize = 32;

pub(super) fn parse(json: &Value) -> Result<Vec<Locked>, String> {
    let mut found = Locked::unknown_sections(Ecosystem::Npm, json, SECTIONS);
    let nested = nested_entries(json)?;
    let packages = table(json, "packages")?;
    if packages.is_null() {
        found.extend(nested);
        return Ok(found);
    }
    let flat = flat_entries(packages)?;
    found.extend(disagreements(&nested, &flat));
    found.extend(flat);
    Ok(found)
}

fn locked(name: &str, version: &str, entry: &Value, known_fields: &str) -> Result<Locked, String> {
    if let Some(field) = unknown_field(entry, known_fields) {
        return Ok(Locked::with_unknown_field(Ecosystem::Npm, name, field, entry));
    }
    // Old releases of npm write `"resolved": false`.
    let is_text = |key: &&str| matches!(entry[*key], Value::String(_) | Value::Null | Value::Bool(false));
    if !["name", "version", "resolved", "integrity"].iter().all(is_text) {
        return Ok(Locked::unknown(Ecosystem::Npm, name, "an entry with a field of the wrong type", entry));
    }
    Locked::npm(name, version, entry["resolved"].as_str(), entry["integrity"].as_str())
}

/// The `packages` of versions 2 and 3.
fn flat_entries(packages: &Value) -> Result<Vec<Locked>, String> {
    let bundled = bundled_paths(packages);
    let mut found = Vec::new();
    for (path, entry) in fields(packages) {
        let folder = folder_name(path);
        let name = entry["name"].as_str().or(folder).unwrap_or(path);
        let is_skipped = match entry["resolved"].as_str() {
            // A link leads to the project's own code, unless it leads to another package.
            Some(target) if entry["link"] == true => !target.contains("node_modules"),
            Some(address) => is_folder(address),
            None => entry["link"] == true || folder.is_none() || bundled.contains(path.as_str()),
        };
        if !is_skipped {
            found.push(locked(name, entry["version"].as_str().unwrap_or_default(), entry, FIELDS)?);
        }
    }
    Ok(found)
}

/// `None` for the project and its workspaces.
pub(super) fn folder_name(path: &str) -> Option<&str> {
    Some(path.rsplit_once("node_modules/")?.1)
}

/// The entries that come inside another's archive. npm goes by the other's `bundleDependencies` and what those need,
/// and fetches the rest whatever their `inBundle` says.
fn bundled_paths(packages: &Value) -> BTreeSet<&str> {
    let mut claims: BTreeMap<&str, BTreeMap<&str, Vec<&str>>> = BTreeMap::new();
    for (path, _) in fields(packages).filter(|(_, entry)| entry["inBundle"] == true) {
        let ancestors = path.rmatch_indices("/node_modules/").map(|(at, _)| &path[..at]);
        let bundler = ancestors.take(MAX_BUNDLE_DEPTH).find(|ancestor| packages[*ancestor]["inBundle"] != true);
        if let (Some(bundler), Some(name)) = (bundler.filter(|path| folder_name(path).is_some()), folder_name(path)) {
            claims.entry(bundler).or_default().entry(name).or_default().push(path);
        }
    }
    let mut bundled = BTreeSet::new();
    for (bundler, mut paths_by_name) in claims {
        let mut pending: Vec<_> = items(&packages[bundler]["bundleDependencies"]).filter_map(Value::as_str).collect();
        while let Some(name) = pending.pop() {
            for path in paths_by_name.remove(name).unwrap_or_default() {
                bundled.insert(path);
                for kind in ["dependencies", "optionalDependencies", "peerDependencies"] {
                    pending.extend(fields(&packages[path][kind]).map(|(name, _)| name.as_str()));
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
            if entry["resolved"].is_string() || !(is_bundled || is_folder(version)) {
                found.push(locked(name, version, entry, NESTED_FIELDS)?);
            }
        }
    }
    Ok(found)
}

/// Version 2 says everything twice, and npm 6 installs from the copy that later releases ignore.
fn disagreements(nested: &[Locked], flat: &[Locked]) -> Vec<Locked> {
    let entries: BTreeSet<_> = flat.iter().collect();
    let sources: BTreeSet<_> = flat.iter().map(|entry| &entry.source).collect();
    // The two copies spell the name and version of a git or URL dependency differently.
    let agrees = |entry: &Locked| {
        entries.contains(entry) || matches!(entry.source, Source::Elsewhere(_)) && sources.contains(&entry.source)
    };
    let report = |entry: &Locked| {
        let what = format!("{} from {}, which only npm 6 would install", entry.version, entry.source);
        Locked::unknown(Ecosystem::Npm, &format!("{} (npm 6)", entry.package.name), &what, &format!("{entry:?}"))
    };
    nested.iter().filter(|entry| !agrees(entry)).map(report).collect()
}
