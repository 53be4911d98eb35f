//! `pnpm-lock.yaml`, versions 5 to 9.

use std::collections::HashMap;

use serde_json::Value;
use shipdiff_archive::Ecosystem;
use shipdiff_model::npm::split_name;

use super::{
    Locked, Source,
    entry::{is_npm_version, shared},
    fields,
    folder::{depth_of, is_own_folder, is_own_folder_from},
    is_among, items, table, unknown_field, yaml_with_key,
};

const SECTIONS: &str = "lockfileVersion settings importers packages snapshots overrides catalogs patchedDependencies \
                        packageExtensionsChecksum pnpmfileChecksum dependencies devDependencies optionalDependencies \
                        specifiers dependenciesMeta neverBuiltDependencies onlyBuiltDependencies \
                        ignoredOptionalDependencies time publishDirectory";
/// What may stand before the colon of a version without being a registry's name.
const PROTOCOLS: &str = "runtime file link workspace catalog npm jsr git github gitlab bitbucket http https";

/// A key of `packages` or `snapshots`.
struct Key<'a> {
    /// Without the patch and the peers.
    id: &'a str,
    /// Before version 9, a package of another registry starts with its host.
    host: Option<&'a str>,
    name: &'a str,
    version: &'a str,
    patch: Option<&'a str>,
}

impl<'a> Key<'a> {
    /// Peers follow a version after `_` in version 5, and in brackets later.
    fn parse(key: &'a str, is_v5: bool) -> Self {
        let (id, suffix) = key.split_once('(').unwrap_or((key, ""));
        let (host, bare) = match id.split_once('/') {
            Some((host, rest)) if host.contains('.') && !host.contains(['@', ':']) => (Some(host), rest),
            _ => (None, id.trim_start_matches('/')),
        };
        let parts = if is_v5 {
            bare.rsplit_once('/').map(|(name, rest)| (name, rest.split('_').next().unwrap_or(rest)))
        } else {
            split_name(bare)
        };
        let (name, version) = parts.unwrap_or((bare, ""));
        let patch = suffix.strip_prefix("patch_hash=").and_then(|rest| rest.split(')').next());
        Self { id, host, name, version, patch }
    }
}

pub(super) fn parse(text: &str) -> Result<Vec<Locked>, String> {
    let mut found = Vec::new();
    for document in yaml_with_key(text, "lockfileVersion")? {
        found.extend(Locked::unknown_sections(Ecosystem::Npm, &document, SECTIONS));
        if let Some(checksum) = document.get("pnpmfileChecksum") {
            found.push(Locked::unknown(
                Ecosystem::Npm,
                "(pnpmfile)",
                "a script that pnpm runs as it installs",
                checksum,
            ));
        }
        found.extend(outside_links(&document));
        let is_v5 = is_v5(&document);
        let packages = table(&document, "packages")?;
        let mut entries: Vec<_> = fields(packages).map(|(key, entry)| (Key::parse(key, is_v5), entry)).collect();
        let mut patches = HashMap::new();
        for (key, snapshot) in fields(table(&document, "snapshots")?) {
            let key = Key::parse(key, is_v5);
            patches.extend(key.patch.map(|patch| (key.id, patch)));
            // pnpm merges a snapshot with its package, so a snapshot can name a source too.
            let has_source = ["resolution", "name", "version"].iter().any(|field| snapshot.get(field).is_some());
            if has_source || packages.get(key.id).is_none() {
                entries.push((key, snapshot));
            }
        }
        let declared = declared_patches(&document);
        for (key, entry) in entries.iter().filter(|(_, entry)| !is_own_directory(&entry["resolution"])) {
            let declared = declared.get(format!("{}@{}", key.name, key.version).as_str()).or(declared.get(key.name));
            let applied = key.patch.or(patches.get(key.id).copied());
            let mut hashes: Vec<_> = applied.into_iter().chain(declared.map(String::as_str)).collect();
            hashes.dedup();
            let patch = (!hashes.is_empty()).then(|| hashes.join(" "));
            found.push(locked(key, entry)?.patched(patch.as_deref()));
        }
    }
    Ok(found)
}

fn is_own_directory(resolution: &Value) -> bool {
    resolution["type"] == "directory" && resolution["directory"].as_str().is_some_and(is_own_folder)
}

/// A link has no entry. It stands where it is needed, and starts from that workspace or else from the project.
fn outside_links(document: &Value) -> Vec<Locked> {
    let importers = fields(&document["importers"]).map(|(path, importer)| (depth_of(path), importer));
    let packages = fields(&document["packages"]).chain(fields(&document["snapshots"])).map(|(_, entry)| (0, entry));
    let mut found = Vec::new();
    for (depth, dependent) in importers.chain(packages).chain([(0, document)]) {
        for kind in ["dependencies", "devDependencies", "optionalDependencies"] {
            for (name, dependency) in fields(&dependent[kind]) {
                let version = dependency["version"].as_str().or(dependency.as_str()).unwrap_or_default();
                if version.strip_prefix("link:").is_some_and(|path| !is_own_folder_from(depth, path)) {
                    found.push(Locked::unversioned(Ecosystem::Npm, name, Source::Elsewhere(version.to_owned())));
                }
            }
        }
    }
    found
}

fn is_v5(document: &Value) -> bool {
    match &document["lockfileVersion"] {
        Value::String(version) => version.starts_with('5'),
        Value::Number(version) => version.to_string().starts_with('5'),
        _ => false,
    }
}

/// The package that an entry of `packages` or `snapshots` is about.
pub(super) fn name_of<'a>(document: &Value, key: &'a str, entry: &'a Value) -> &'a str {
    entry["name"].as_str().unwrap_or_else(|| Key::parse(key, is_v5(document)).name)
}

pub(super) fn version_of<'a>(document: &Value, key: &'a str, entry: &'a Value) -> &'a str {
    entry["version"].as_str().unwrap_or_else(|| Key::parse(key, is_v5(document)).version)
}

/// The hash of each patch, by the name or `name@version` that it is for.
fn declared_patches(document: &Value) -> HashMap<&str, String> {
    let mut patches = HashMap::new();
    for (target, patch) in fields(&document["patchedDependencies"]) {
        let hash = patch.get("hash").unwrap_or(patch);
        patches.insert(target.as_str(), shared(hash.to_string().trim_matches('"')));
    }
    patches
}

fn locked(key: &Key, entry: &Value) -> Result<Locked, String> {
    let resolution = &entry["resolution"];
    let name = entry["name"].as_str().unwrap_or(key.name);
    let version = entry["version"].as_str().unwrap_or(key.version);
    let (tarball, integrity) = (resolution["tarball"].as_str(), resolution["integrity"].as_str());
    let is_archive = unknown_field(resolution, "integrity tarball").is_none()
        && fields(resolution).all(|(_, value)| value.is_string());
    if !is_archive || key.version.starts_with("runtime:") {
        let source = Source::Elsewhere(describe(resolution).unwrap_or_else(|| key.version.to_owned()));
        return Ok(Locked::new(Ecosystem::Npm, name, version, source)?.identified_by(resolution));
    }
    if let Some((registry, version)) = key.version.split_once(':')
        && !is_among(registry, PROTOCOLS)
        && is_npm_version(version)
    {
        let locked = Locked::npm(key.name, version, tarball, integrity)?;
        // Without a hash, an address of its own decides what is installed.
        let source = match tarball {
            Some(url) if !locked.is_held_to_checksums() => Source::Elsewhere(url.to_owned()),
            _ if matches!(locked.source, Source::Unreviewable(_)) => return Ok(locked),
            _ => Source::NamedRegistry(registry.to_owned()),
        };
        return Ok(Locked { source, ..locked });
    }
    if tarball.is_none() && (name, version) != (key.name, key.version) {
        let what = format!("{}, which calls itself {name}@{version}", key.id);
        return Ok(Locked::unknown(Ecosystem::Npm, name, &what, resolution));
    }
    let mut locked = Locked::npm(name, version, tarball, integrity)?;
    if locked.source == Source::Registry(None) {
        locked.source = Source::Registry(key.host.map(|host| format!("https://{host}/")));
    }
    Ok(locked)
}

/// The address of a repository or of a download, or the first of a runtime's downloads.
fn describe(resolution: &Value) -> Option<String> {
    if let Some(repository) = resolution["repo"].as_str() {
        return Some(format!("git {repository}#{}", resolution["commit"].as_str().unwrap_or_default()));
    }
    let variants = items(&resolution["variants"]).map(|variant| &variant["resolution"]);
    let mut downloads = std::iter::once(resolution).chain(variants);
    downloads.find_map(|download| download["url"].as_str().or(download["tarball"].as_str())).map(str::to_owned)
}
