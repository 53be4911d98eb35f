//! `package-lock.json` and `npm-shrinkwrap.json`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use shipdiff_archive::Ecosystem;
use shipdiff_model::npm::Alias;

use super::{
    Locked, Lockfile, Source, fields,
    folder::{is_own_folder, is_own_spec},
    items, table,
    terms::{ReleaseKey, Term, Terms},
    unknown_field,
};

const SECTIONS: &str = "name version lockfileVersion requires packages dependencies";
/// npm takes an entry for the package's manifest, so another field, such as `scripts` or `_resolved`, may be acted on.
const FIELDS: &str = "version resolved integrity dev license dependencies engines funding optional peer devOptional \
                      name link extraneous ideallyInert inBundle hasInstallScript hasShrinkwrap bin os cpu libc \
                      deprecated workspaces devDependencies optionalDependencies peerDependencies \
                      peerDependenciesMeta bundleDependencies acceptDependencies";
const NESTED_FIELDS: &str =
    "version resolved integrity dev requires dependencies optional peer devOptional extraneous bundled from";
const MAX_BUNDLE_DEPTH: usize = 32;

pub(super) fn parse(json: &Value) -> Result<Lockfile, String> {
    let mut found = Locked::unknown_sections(Ecosystem::Npm, json, SECTIONS);
    let nested = nested_entries(json)?;
    let packages = table(json, "packages")?;
    if packages.is_null() {
        found.extend(nested);
        return Ok(Lockfile::new(Ecosystem::Npm, found));
    }
    let mut terms = Terms::default();
    let flat = flat_entries(packages, &mut terms)?;
    found.extend(disagreements(&nested, &flat));
    found.extend(flat);
    Ok(Lockfile { terms: Some(terms), ..Lockfile::new(Ecosystem::Npm, found) })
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
fn flat_entries(packages: &Value, terms: &mut Terms) -> Result<Vec<Locked>, String> {
    let bundled = bundled_paths(packages);
    let mut found = Vec::new();
    for (path, entry) in fields(packages) {
        let folder = folder_name(path);
        let name = entry["name"].as_str().or(folder).unwrap_or(path);
        if !is_canonical(path) {
            let what = format!("an entry at `{path}`, which is not a path as npm writes them");
            found.push(Locked::unknown(Ecosystem::Npm, name, &what, &format!("{path} {entry}")));
            continue;
        }
        if folder.is_none() && !is_own_folder(path) {
            found.push(Locked::unversioned(Ecosystem::Npm, name, Source::Elsewhere(path.clone())));
        }
        let is_skipped = match entry["resolved"].as_str() {
            // A link leads to the project's own code, unless it leads to another package or out of the project.
            Some(target) if entry["link"] == true => {
                is_own_folder(target) && !target.to_ascii_lowercase().contains("node_modules")
            }
            Some(address) => is_own_spec(address),
            None => entry["link"] == true || folder.is_none() || bundled.contains(path.as_str()),
        };
        if !is_skipped {
            let locked = locked(name, entry["version"].as_str().unwrap_or_default(), entry, FIELDS)?;
            let alias = folder.filter(|folder| *folder != name).map(|folder| Term::Alias(folder.to_owned()));
            terms.add(ReleaseKey::of(&locked), acting_fields(entry).into_iter().map(Term::Field).chain(alias));
            found.push(locked);
        }
    }
    Ok(found)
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

/// What the entry makes npm run, link or fetch besides the archive.
fn acting_fields(entry: &Value) -> Vec<String> {
    let is_set = |key: &&str| !matches!(entry[*key], Value::Null | Value::Bool(false));
    let flags = ["hasInstallScript", "hasShrinkwrap"].into_iter().filter(is_set);
    let mut found: Vec<_> = flags.map(|flag| format!("`{flag}`")).collect();
    match &entry["bin"] {
        Value::Null => {}
        Value::Object(commands) => {
            for (command, file) in commands {
                let file = file.as_str().unwrap_or_default().trim_start_matches("./");
                found.push(format!("the command `{command}`, which runs `{file}`"));
            }
        }
        other => found.push(format!("`bin`: {other}")),
    }
    found
}

/// `None` for the project and its workspaces.
pub(super) fn folder_name(path: &str) -> Option<&str> {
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
            if entry["resolved"].is_string() || !(is_bundled || is_own_spec(version)) {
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
        let Source::Elsewhere(place) = &entry.source else { return entries.contains(entry) };
        let link = Source::Elsewhere(place.trim_start_matches("file:").to_owned());
        sources.contains(&entry.source) || sources.contains(&link)
    };
    let report = |entry: &Locked| {
        let what = format!("{} from {}, which only npm 6 would install", entry.version, entry.source);
        Locked::unknown(Ecosystem::Npm, &format!("{} (npm 6)", entry.package.name), &what, &format!("{entry:?}"))
    };
    nested.iter().filter(|entry| !agrees(entry)).map(report).collect()
}
