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

#[cfg(test)]
mod tests {
    use crate::testing::entries;

    #[test]
    fn reads_each_length_of_list() {
        let lock = r#"{"lockfileVersion": 1, "workspaces": {}, "patchedDependencies": {"a@1.0.0": "a.patch"}, "packages": {
        "alias": ["a@1.0.0", "", {}, "sha512-AQID"], "own": ["own@workspace:own"],
        "b": ["b@git+https://example.com/b.git#COMMIT", {}, "COMMIT"],
        "c": ["c@git+https://example.com/c.git#COMMIT", {}, "another"],
        "d": ["d@https://example.com/d.tgz", {}, "sha512-AQID"],}}"#;
        let expected = [
            "a 1.0.0 from the registry sha512:010203 patch a.patch",
            "b from git example.com/b#COMMIT",
            "c from git+https://example.com/c.git#COMMIT",
            "d from https://example.com/d.tgz sha512:010203",
        ];
        assert_eq!(entries(lock), expected);
    }
}
