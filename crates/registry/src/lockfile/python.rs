//! `uv.lock`, `poetry.lock` and `pylock.toml`.

use serde_json::Value;
use shipdiff_archive::Ecosystem;

use super::{Locked, Source, prefixed_hash};
use crate::Checksum;

pub(super) fn parse(text: &str) -> Result<Vec<Locked>, String> {
    let lock: Value = super::from_toml(text).map_err(|cause| format!("it is not valid TOML at {cause}"))?;
    if lock.get("project").is_some() {
        return Err("it is a pyproject.toml, which pins nothing; give its lockfile".into());
    }
    let packages = [&lock["package"], &lock["packages"]].into_iter().filter_map(Value::as_array).flatten();
    let locked = |package: &Value| {
        let Some(name) = package["name"].as_str() else { return Some(Err("a package has no name".into())) };
        // Poetry 1 keeps the hashes in a table of their own.
        let lists = [&package["wheels"], &package["files"], &lock["metadata"]["files"][name]];
        let checksums = lists
            .into_iter()
            .filter_map(Value::as_array)
            .flatten()
            .chain([&package["sdist"]])
            .flat_map(hashes)
            .collect();
        let locked =
            Locked::new(Ecosystem::Pypi, name, package["version"].as_str().unwrap_or_default(), source(package)?);
        Some(locked.map(|it| Locked { checksums, ..it }))
    };
    packages.filter_map(locked).collect()
}

fn hashes(file: &Value) -> impl Iterator<Item = Checksum> {
    let table = file["hashes"]
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(algorithm, hex)| Checksum::from_hex(algorithm, hex.as_str()?));
    table.chain(file["hash"].as_str().and_then(prefixed_hash))
}

/// `None` for the project's own packages.
fn source(package: &Value) -> Option<Source> {
    let source = &package["source"];
    let is_own = ["virtual", "editable", "directory"].iter().any(|key| source.get(key).is_some())
        || source["type"] == "directory";
    if is_own || package.get("directory").is_some() {
        return None;
    }
    let index = source["registry"]
        .as_str()
        .or(package["index"].as_str())
        .or(source["url"].as_str().filter(|_| source["type"] == "legacy"));
    let elsewhere = ["vcs", "archive"]
        .iter()
        .find_map(|key| package.get(key))
        .or(package.get("source").filter(|_| index.is_none()));
    Some(match elsewhere.and_then(Value::as_object) {
        Some(fields) => Source::Elsewhere(fields.values().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")),
        None if package["version"].is_string() => Source::Registry(index.map(str::to_owned)),
        None => Source::Elsewhere("no version is pinned".into()),
    })
}
