//! `npm-shrinkwrap.json`, which dictates where every package below this one comes from.

use std::collections::BTreeSet;

use serde_json::Value;
use shipdiff_analysis::manifest::parse_json;
use shipdiff_archive::Snapshot;
use shipdiff_model::npm::Alias;

pub(super) const PATH: &str = "npm-shrinkwrap.json";

/// Every address that the package's shrinkwrap fetches from. The error says why it cannot be read.
pub(super) fn addresses(package: &Snapshot) -> serde_json::Result<BTreeSet<String>> {
    let json = package.file(PATH).map(|file| parse_json(&file.contents)).transpose()?.unwrap_or_default();
    let (mut addresses, mut pending) = (BTreeSet::new(), vec![&json]);
    while let Some(entry) = pending.pop() {
        let version =
            entry["version"].as_str().filter(|text| text.contains([':', '/']) && Alias::parse(text).is_none());
        addresses.extend(entry["resolved"].as_str().or(version).map(str::to_owned));
        for below in [&entry["packages"], &entry["dependencies"]].into_iter().filter_map(Value::as_object) {
            pending.extend(below.values().filter(|entry| entry.is_object()));
        }
    }
    Ok(addresses)
}
