//! The packages that a lockfile, a `package.json` or a plain list names.

use shipdiff_base::error::Error;
use shipdiff_model::InvalidName;
use std::collections::BTreeSet;

use serde_json::Value;
use shipdiff_archive::Ecosystem;
use shipdiff_domain::typed;
use shipdiff_lockfile::{Input, Locked, Lockfile, Source, decode};
use shipdiff_model::{PackageId, npm};

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error(transparent)]
    Unreadable(#[from] shipdiff_lockfile::Error),
    #[error("line {number}: {}", .cause.message)]
    Line { number: usize, cause: Box<Error> },
    #[error(transparent)]
    Name(#[from] InvalidName),
    #[error("it names no package of a registry")]
    Empty,
}

/// `ecosystem` is that of a plain list's bare names. Without it they are npm's, unless the list pins versions as pip does.
pub fn packages_in(bytes: &[u8], ecosystem: Option<Ecosystem>) -> Result<BTreeSet<PackageId>, ImportError> {
    let text = decode(bytes)?;
    let lines = text
        .lines()
        .map(|it| it.split('#').next().unwrap_or_default().trim())
        .zip(1..)
        .filter(|(line, _)| !line.is_empty());
    let has_syntax = |line: &str| line.contains(['{', '=', '<', '>', '[', '"']) && !typed::is_page_address(line.trim());
    let is_list =
        !text.lines().any(has_syntax) && lines.clone().all(|(line, _)| !line.ends_with(':') && !line.starts_with('-'));
    let packages: BTreeSet<_> = match serde_json::from_str::<Value>(&text) {
        Ok(json) if is_manifest(&json, bytes) => dependencies(&json)?,
        _ if is_list => {
            let package = |(line, number): (&str, usize)| {
                typed::watched(line, ecosystem).map_err(|cause| ImportError::Line { number, cause: Box::new(cause) })
            };
            lines.map(package).collect::<Result<_, _>>()?
        }
        _ => {
            read(bytes)?.entries.iter().filter(|entry| is_published(entry)).map(|entry| entry.package.clone()).collect()
        }
    };
    if packages.is_empty() { Err(ImportError::Empty) } else { Ok(packages) }
}

fn read(bytes: &[u8]) -> Result<Lockfile, shipdiff_lockfile::Error> {
    Lockfile::read(&Input::alone("", bytes))
}

fn is_manifest(json: &Value, bytes: &[u8]) -> bool {
    json.is_object() && json.get("lockfileVersion").is_none() && read(bytes).is_err()
}

/// A requirement without a pinned version still names a package of the registry.
fn is_published(entry: &Locked) -> bool {
    matches!(entry.source, Source::Registry(_) | Source::Unreviewable(_))
        && PackageId::new(entry.package.ecosystem, &entry.package.name).is_ok()
}

fn dependencies(manifest: &Value) -> Result<BTreeSet<PackageId>, ImportError> {
    let fields = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
    let entries = fields.into_iter().filter_map(|it| manifest[it].as_object()).flatten();
    let mut packages = BTreeSet::new();
    for (key, spec) in entries {
        let Some(dependency) = spec.as_str().map(|spec| npm::Dependency::parse(key, spec)) else { continue };
        if matches!(dependency.source, npm::Source::Registry { .. } | npm::Source::Catalog) {
            packages.insert(PackageId::new(Ecosystem::Npm, dependency.name)?);
        }
    }
    Ok(packages)
}
