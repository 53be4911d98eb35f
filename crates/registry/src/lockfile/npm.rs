//! `package-lock.json` and `npm-shrinkwrap.json`.

use serde_json::Value;
use shipdiff_model::npm::Alias;

use super::Locked;

pub(super) fn parse(json: &Value) -> Result<Vec<Locked>, String> {
    let locked = |name: &str, version: &str, entry: &Value| {
        Locked::npm(name, version, entry["resolved"].as_str(), entry["integrity"].as_str())
    };
    if let Some(packages) = json["packages"].as_object() {
        // Workspaces and links are the project's own code, and a bundled package comes inside its parent's archive.
        let is_fetched =
            |entry: &Value| entry["link"] != true && (entry["inBundle"] != true || entry.get("resolved").is_some());
        let installed = packages
            .iter()
            .filter(|(_, it)| is_fetched(it))
            .filter_map(|(key, it)| Some((key.rsplit_once("node_modules/")?.1, it)));
        return installed
            .map(|(folder, it)| {
                locked(it["name"].as_str().unwrap_or(folder), it["version"].as_str().unwrap_or_default(), it)
            })
            .collect();
    }
    let (mut found, mut pending) = (Vec::new(), vec![json]);
    while let Some(parent) = pending.pop() {
        for (name, entry) in
            parent["dependencies"].as_object().into_iter().flatten().filter(|(_, it)| it["bundled"] != true)
        {
            let version = entry["version"].as_str().unwrap_or_default();
            let (name, version) = match Alias::parse(version) {
                Some(alias) if !alias.spec.is_empty() => (alias.name, alias.spec),
                _ => (name.as_str(), version),
            };
            if !version.starts_with("file:") || entry.get("integrity").is_some() {
                found.push(locked(name, version, entry)?);
            }
            pending.push(entry);
        }
    }
    Ok(found)
}
