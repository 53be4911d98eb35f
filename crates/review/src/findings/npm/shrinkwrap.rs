//! `url-dependency` for `npm-shrinkwrap.json`, which dictates where every package below this one comes from.

use std::collections::BTreeSet;

use serde_json::Value;
use shipdiff_archive::Snapshot;

use crate::{
    findings::{Case, Finding, Rule},
    manifest::parse_json,
};

const PATH: &str = "npm-shrinkwrap.json";

pub(super) fn check(case: &Case) -> Vec<Finding> {
    if !case.is_changed(PATH) {
        return Vec::new();
    }
    let new = match sources(case.new.files) {
        Ok(sources) => sources,
        Err(reason) => {
            return vec![Finding::new(Rule::NotAnalysed, format!("it cannot be read: {reason}")).in_file(PATH)];
        }
    };
    let old = sources(case.old.files).unwrap_or_default();
    let hosts = case.new.published.registry_hosts.iter().chain(case.subject.default_hosts).map(String::as_str);
    let hosts: BTreeSet<_> = hosts.chain(old.iter().filter_map(|it| registry_host(it))).collect();
    let foreign = new.difference(&old).filter(|source| registry_host(source).is_none_or(|host| !hosts.contains(host)));
    foreign
        .map(|it| case.place(Finding::new(Rule::UrlDependency, format!("the shrinkwrap fetches {it}")), PATH, &[it]))
        .collect()
}

/// The host of an address that has the shape of a registry's tarball.
fn registry_host(source: &str) -> Option<&str> {
    let (host, path) = source.strip_prefix("https://").or(source.strip_prefix("http://"))?.split_once('/')?;
    (path.contains("/-/") && path.ends_with(".tgz")).then_some(host)
}

fn sources(package: &Snapshot) -> Result<BTreeSet<String>, String> {
    let json = package.file(PATH).map(|it| parse_json(&it.contents)).transpose()?.unwrap_or_default();
    let (mut sources, mut pending) = (BTreeSet::new(), vec![&json]);
    while let Some(entry) = pending.pop() {
        let version = entry["version"].as_str().filter(|it| it.contains([':', '/']) && !it.starts_with("npm:"));
        sources.extend(entry["resolved"].as_str().or(version).map(str::to_owned));
        let below = [&entry["packages"], &entry["dependencies"]].into_iter().filter_map(Value::as_object);
        pending.extend(below.flat_map(|it| it.values()).filter(|it| it.is_object()));
    }
    Ok(sources)
}
