//! `pnpm-lock.yaml`, versions 5 to 9.

use std::{collections::HashMap, sync::Arc};

use serde_json::Value;
use shipdiff_model::{Ecosystem, npm::split_name};

use crate::{
    Commit, Locked, Patch, Source,
    entry::is_npm_version,
    folder::from_workspace,
    tree::Project,
    value::{fields, is_among, items, table, unknown_field},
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

pub fn parse(documents: &[Value], project: Project) -> Result<Vec<Locked>, String> {
    let mut found = Vec::new();
    for document in documents {
        found.extend(Locked::unknown_sections(Ecosystem::Npm, document, SECTIONS));
        if let Some(checksum) = document.get("pnpmfileChecksum") {
            found.push(Locked::unknown(
                Ecosystem::Npm,
                "(pnpmfile)",
                "a script that pnpm runs as it installs",
                checksum,
            ));
        }
        found.extend(links(document));
        let is_v5 = is_v5(document);
        let packages = table(document, "packages")?;
        let mut entries: Vec<_> = fields(packages).map(|(key, entry)| (Key::parse(key, is_v5), entry)).collect();
        let mut patches = HashMap::new();
        for (key, snapshot) in fields(table(document, "snapshots")?) {
            let key = Key::parse(key, is_v5);
            patches.extend(key.patch.map(|patch| (key.id, patch)));
            // pnpm merges a snapshot with its package, so a snapshot can name a source too.
            let has_source = ["resolution", "name", "version"].iter().any(|field| snapshot.get(field).is_some());
            if has_source || packages.get(key.id).is_none() {
                entries.push((key, snapshot));
            }
        }
        let declared = Patches::read(document, project);
        for (key, entry) in &entries {
            let applied = key.patch.or(patches.get(key.id).copied());
            found.push(Locked { patch: declared.of(key, applied, project), ..locked(key, entry)? });
        }
    }
    Ok(found)
}

/// A link has no entry. It stands where it is needed, and starts from that workspace or else from the project.
fn links(document: &Value) -> Vec<Locked> {
    let importers = fields(&document["importers"]).map(|(path, importer)| (path.as_str(), importer));
    let packages = fields(&document["packages"]).chain(fields(&document["snapshots"])).map(|(_, entry)| ("", entry));
    let mut found = Vec::new();
    for (workspace, dependent) in importers.chain(packages).chain([("", document)]) {
        if !workspace.is_empty() {
            found.push(Locked::folder(Ecosystem::Npm, "(a workspace)", workspace));
        }
        for kind in ["dependencies", "devDependencies", "optionalDependencies"] {
            for (name, dependency) in fields(&dependent[kind]) {
                let version = dependency["version"].as_str().or(dependency.as_str()).unwrap_or_default();
                if let Some(path) = version.strip_prefix("link:") {
                    found.push(Locked::folder(Ecosystem::Npm, name, &from_workspace(workspace, path)));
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
pub fn name_of<'a>(document: &Value, key: &'a str, entry: &'a Value) -> &'a str {
    entry["name"].as_str().unwrap_or_else(|| Key::parse(key, is_v5(document)).name)
}

/// Without the name of its registry.
pub fn version_of<'a>(document: &Value, key: &'a str, entry: &'a Value) -> &'a str {
    let version = entry["version"].as_str().unwrap_or_else(|| Key::parse(key, is_v5(document)).version);
    version.split_once(':').map(|(_, rest)| rest).filter(|rest| is_npm_version(rest)).unwrap_or(version)
}

/// The patches that a lockfile declares.
#[derive(Default)]
struct Patches<'a> {
    /// By the name or `name@version` that each is for, with its hash.
    by_target: HashMap<&'a str, (String, Arc<Patch>)>,
    by_hash: HashMap<String, Arc<Patch>>,
}

impl<'a> Patches<'a> {
    fn read(document: &'a Value, project: Project) -> Self {
        let mut patches = Self::default();
        if document["patchedDependencies"].is_null() {
            return patches;
        }
        // pnpm takes the path from the project's settings, and its later releases no longer copy it.
        let (workspace, manifest) = (project.parsed("pnpm-workspace.yaml"), project.parsed("package.json"));
        for (target, patch) in fields(&document["patchedDependencies"]) {
            let settings = [&workspace, &manifest["pnpm"]].map(|settings| &settings["patchedDependencies"][target]);
            let mut paths: Vec<_> = settings.into_iter().filter_map(Value::as_str).map(str::to_owned).collect();
            paths.dedup();
            if paths.is_empty() {
                paths.extend(patch["path"].as_str().map(str::to_owned));
            }
            let hash = patch.get("hash").unwrap_or(patch).to_string().trim_matches('"').to_owned();
            let patch = Arc::new(Patch::read(paths, &hash, project));
            patches.by_hash.insert(hash.clone(), patch.clone());
            patches.by_target.insert(target, (hash, patch));
        }
        patches
    }

    /// `applied` is the hash in the package's key.
    fn of(&self, key: &Key, applied: Option<&str>, project: Project) -> Option<Arc<Patch>> {
        let exact = format!("{}@{}", key.name, key.version);
        let declared = self.by_target.get(exact.as_str()).or(self.by_target.get(key.name));
        let unknown = |hash: &str| Arc::new(Patch::read(Vec::new(), hash, project));
        match (applied, declared) {
            (Some(applied), Some((hash, patch))) if applied != hash => {
                Some(unknown(&format!("{applied} {}", patch.fingerprint())))
            }
            (_, Some((_, patch))) => Some(patch.clone()),
            (Some(applied), None) => Some(self.by_hash.get(applied).cloned().unwrap_or_else(|| unknown(applied))),
            (None, None) => None,
        }
    }
}

fn locked(key: &Key, entry: &Value) -> Result<Locked, String> {
    let resolution = &entry["resolution"];
    let name = entry["name"].as_str().unwrap_or(key.name);
    let version = entry["version"].as_str().unwrap_or(key.version);
    let (tarball, integrity) = (resolution["tarball"].as_str(), resolution["integrity"].as_str());
    if let Some(path) = resolution["directory"].as_str().filter(|_| resolution["type"] == "directory") {
        return Ok(Locked::folder(Ecosystem::Npm, name, path));
    }
    if let Some(commit) = commit(resolution) {
        let locked = Locked::new(Ecosystem::Npm, name, version, Source::Git(commit))?;
        let version = if is_npm_version(version) { version } else { "" };
        return Ok(locked.at(version).within(resolution["path"].as_str().unwrap_or_default()));
    }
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

fn commit(resolution: &Value) -> Option<Commit> {
    if resolution["type"] == "git" && unknown_field(resolution, "type repo commit path").is_none() {
        Commit::new(resolution["repo"].as_str()?, resolution["commit"].as_str()?)
    } else if unknown_field(resolution, "tarball integrity path gitHosted").is_none() {
        Commit::of_npm_spec(resolution["tarball"].as_str().filter(|address| !address.contains('#'))?)
    } else {
        None
    }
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

#[cfg(test)]
mod tests {
    use crate::testing::entries;

    #[test]
    fn reads_the_keys_of_each_version() {
        for (version, key) in
            [("5.4", "/@s/a/1.0.0_peer@2.0.0"), ("'6.0'", "/@s/a@1.0.0(peer@2.0.0)"), ("'9.0'", "'@s/a@1.0.0'")]
        {
            let lock = format!(
                "lockfileVersion: {version}\npackages:\n  {key}:\n    resolution: {{integrity: sha512-AQID}}\n"
            );
            assert_eq!(entries(&lock), ["@s/a 1.0.0 from the registry sha512:010203"]);
        }
    }

    #[test]
    fn reads_commits_named_registries_links_and_patches_for_a_range() {
        let lock = "lockfileVersion: '9.0'\npatchedDependencies:\n  d@^1: {hash: abc, path: d.patch}\n\
        importers:\n  app:\n    dependencies: {own: {version: 'link:../own'}, far: {version: 'link:../../far'}}\n\
        packages:\n  a@x:\n    resolution: {type: git, repo: 'git@example.com:a.git', commit: COMMIT, path: /sub}\n    version: 1.0.0\n  \
        b@y:\n    resolution: {tarball: 'https://codeload.github.com/o/b/tar.gz/COMMIT'}\n    version: 1.0.0\n  \
        c@work:1.0.0:\n    resolution: {}\n  d@1.0.0:\n    resolution: {}\nsnapshots:\n  d@1.0.0(patch_hash=abc): {}\n";
        let expected = [
            "a 1.0.0 from git example.com/a#COMMIT folder sub",
            "b 1.0.0 from git github.com/o/b#COMMIT",
            "c 1.0.0 from the registry `work`",
            "d 1.0.0 from the registry patch d.patch abc",
            "far from ../far",
        ];
        assert_eq!(entries(lock), expected);
    }
}
