//! `pnpm-lock.yaml`, versions 5 to 9.

use serde_json::Value;
use shipdiff_model::npm::split_name;

use super::{Locked, yaml};

pub(super) fn parse(text: &str) -> Result<Vec<Locked>, String> {
    let mut found = Vec::new();
    for document in yaml(text)? {
        let is_v5 = document["lockfileVersion"].to_string().trim_matches('"').starts_with('5');
        let packages = document["packages"].as_object().into_iter().flatten();
        for (key, entry) in packages.filter(|(_, it)| it["resolution"]["type"] != "directory") {
            found.push(locked(key, entry, is_v5)?);
        }
    }
    Ok(found)
}

fn locked(key: &str, entry: &Value, is_v5: bool) -> Result<Locked, String> {
    let bare = key.trim_start_matches('/').split('(').next().unwrap_or_default();
    // Peers follow a version after `_` in version 5, and in brackets later.
    let in_key = if is_v5 {
        bare.rsplit_once('/').map(|(name, it)| (name, it.split('_').next().unwrap_or(it)))
    } else {
        split_name(bare)
    };
    let (name, version) = in_key.unwrap_or((bare, ""));
    let resolution = &entry["resolution"];
    let git = resolution["repo"]
        .as_str()
        .map(|repo| format!("git {repo}#{}", resolution["commit"].as_str().unwrap_or_default()));
    let resolved = git.as_deref().or(resolution["tarball"].as_str());
    Locked::npm(
        entry["name"].as_str().unwrap_or(name),
        entry["version"].as_str().unwrap_or(version),
        resolved,
        resolution["integrity"].as_str(),
    )
}
