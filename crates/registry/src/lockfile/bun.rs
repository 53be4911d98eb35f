//! `bun.lock`.

use serde_json::Value;
use shipdiff_model::npm::split_name;

use super::Locked;

pub(super) fn parse(json: &Value) -> Result<Vec<Locked>, String> {
    let locked = |(key, entry): (&String, &Value)| {
        let Some((name, version)) = entry[0].as_str().and_then(split_name) else {
            return Some(Err(format!("the entry `{key}` names no package")));
        };
        let is_own = ["workspace:", "link:", "root:"].iter().any(|protocol| version.starts_with(protocol));
        (!is_own).then(|| Locked::npm(name, version, entry[1].as_str(), entry[3].as_str()))
    };
    json["packages"].as_object().into_iter().flatten().filter_map(locked).collect()
}
