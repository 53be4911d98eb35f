//! `bun.lock`.

use std::{collections::HashMap, sync::Arc};

use serde_json::Value;
use shipdiff_model::{Ecosystem, npm::split_name};

use crate::{
    Claim, Locked, Patch, Source,
    entry::is_npm_version,
    tree::Project,
    value::{fields, items, table},
};

const SECTIONS: &str = "lockfileVersion configVersion workspaces packages patchedDependencies overrides \
                        trustedDependencies catalog catalogs";

/// npm's entries are objects, and Bun's are lists.
pub fn is_lock(json: &Value) -> bool {
    json.get("workspaces").is_some() && !fields(&json["packages"]).any(|(_, entry)| entry.is_object())
}

pub fn parse(json: &Value, project: Project) -> Result<Vec<Locked>, String> {
    let mut found = Locked::unknown_sections(Ecosystem::Npm, json, SECTIONS);
    for name in items(&json["trustedDependencies"]) {
        let what = format!("leave for {name} to run install scripts");
        found.push(Locked::unknown(Ecosystem::Npm, "(trustedDependencies)", &what, name));
    }
    let mut patches = HashMap::new();
    for (key, entry) in fields(table(json, "packages")?) {
        let id = entry[0].as_str().unwrap_or_default();
        let (name, version) = split_name(id).ok_or_else(|| format!("the entry `{key}` names no package"))?;
        let mut locked = if is_npm_version(version) {
            Locked::npm(name, version, entry[1].as_str(), entry[3].as_str())?
        } else {
            unpublished(name, version, entry)?
        };
        locked.claims = Claim::commands(name, items(entry).find_map(|item| item.get("bin")).unwrap_or(&Value::Null));
        if let Some(path) = json["patchedDependencies"][id].as_str() {
            let read = || Arc::new(Patch::read(vec![path.to_owned()], "", project));
            locked.patch = Some(patches.entry(path).or_insert_with(read).clone());
        }
        found.push(locked);
    }
    Ok(found)
}

/// These have shorter lists, whose other texts are a commit or an archive's hash.
fn unpublished(name: &str, spec: &str, entry: &Value) -> Result<Locked, String> {
    let pins: Vec<_> = items(entry).skip(1).filter_map(Value::as_str).collect();
    let locked = Locked::npm(name, "", Some(spec), None)?;
    match (&locked.source, &pins[..]) {
        (Source::Folder(_) | Source::Archive(_), []) => Ok(locked),
        (Source::Git(commit), _) if pins.iter().all(|pin| *pin == commit.id) => Ok(locked),
        (Source::Archive(_), [integrity]) => Locked::npm(name, "", Some(spec), Some(integrity)),
        _ => Ok(Locked { source: Source::Elsewhere(spec.to_owned()), ..locked }.identified_by(&pins.join(" "))),
    }
}
