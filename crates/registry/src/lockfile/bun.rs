//! `bun.lock`.

use serde_json::Value;
use shipdiff_archive::Ecosystem;
use shipdiff_model::npm::split_name;

use super::{Locked, Source, entry::is_npm_version, fields, folder::is_own_spec, items, table};

const SECTIONS: &str = "lockfileVersion configVersion workspaces packages patchedDependencies overrides \
                        trustedDependencies catalog catalogs";

pub(super) fn parse(json: &Value) -> Result<Vec<Locked>, String> {
    let mut found = Locked::unknown_sections(Ecosystem::Npm, json, SECTIONS);
    for name in items(&json["trustedDependencies"]) {
        let source = Source::Unreviewable(format!("leave for {name} to run install scripts"));
        found.push(Locked::unversioned(Ecosystem::Npm, "(trustedDependencies)", source));
    }
    for (key, entry) in fields(table(json, "packages")?) {
        let id = entry[0].as_str().unwrap_or_default();
        let (name, version) = split_name(id).ok_or_else(|| format!("the entry `{key}` names no package"))?;
        if is_own_spec(version) {
            continue;
        }
        let locked = if is_npm_version(version) {
            Locked::npm(name, version, entry[1].as_str(), entry[3].as_str())?
        } else {
            // Other sources have shorter lists, in which the texts are a commit or a hash.
            let pins: Vec<_> = items(entry).filter_map(Value::as_str).collect();
            Locked::npm(name, version, Some(version), None)?.identified_by(&pins.join(" "))
        };
        found.push(locked.patched(json["patchedDependencies"][id].as_str()));
    }
    Ok(found)
}
