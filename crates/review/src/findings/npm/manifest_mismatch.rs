use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::{
    findings::{Case, Finding, Release, Rule},
    manifest::{install_hooks, parse_json},
};

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let known = mismatches(&case.old, case.subject.versions.0);
    let new = mismatches(&case.new, case.subject.versions.1).into_iter().filter(|it| !known.contains(it));
    new.map(|message| case.place(Finding::new(Rule::ManifestMismatch, message), "package.json", &[])).collect()
}

fn mismatches(release: &Release, version: &str) -> Vec<String> {
    let Some(listed) = &release.listed else { return Vec::new() };
    let own = release.files.file("package.json").and_then(|it| parse_json(&it.contents).ok()).unwrap_or_default();
    let has_binding_gyp = release.files.file("binding.gyp").is_some() && own["gypfile"] != false;
    // The abbreviated form, which some mirrors serve, only says that there are hooks.
    let with_hooks = listed.get("scripts").is_some() || listed["hasInstallScript"] != true;
    let (mut theirs, ours) = (claims(listed, has_binding_gyp, with_hooks), claims(&own, has_binding_gyp, with_hooks));
    theirs.insert("the version".into(), bare_version(version));
    if let Some(name) = ours.get("the name") {
        theirs.entry("the name".into()).or_insert_with(|| name.clone());
    }
    // Publishing adds each bundled package as a dependency on any version.
    let is_bundled = |key: &str| {
        key.strip_prefix("the dependency ")
            .is_some_and(|it| release.files.file(&format!("node_modules/{it}/package.json")).is_some())
    };
    let keys: BTreeSet<_> = theirs.keys().chain(ours.keys()).collect();
    let differing = keys.into_iter().filter(|key| {
        theirs.get(*key) != ours.get(*key) && !(is_bundled(key) && theirs.get(*key).is_some_and(|it| it == "*"))
    });
    let shown = |value: Option<&String>| value.map_or_else(|| "nothing".into(), |it| format!("`{it}`"));
    differing
        .map(|key| {
            format!("for {key}, the registry has {} and the archive {}", shown(theirs.get(key)), shown(ours.get(key)))
        })
        .collect()
}

fn bare_version(version: &str) -> String {
    version.trim().trim_start_matches(['v', '=']).split('+').next().unwrap_or_default().to_owned()
}

/// What a manifest says that an install acts on, spelled as publishing would normalise it.
fn claims(json: &Value, has_binding_gyp: bool, with_hooks: bool) -> BTreeMap<String, String> {
    let mut claims = BTreeMap::new();
    claims.extend(json["name"].as_str().map(|it| ("the name".into(), it.trim().to_owned())));
    claims.extend(json["version"].as_str().map(|it| ("the version".into(), bare_version(it))));
    let hooks = install_hooks(json, has_binding_gyp).into_iter().filter(|_| with_hooks);
    claims.extend(hooks.map(|(hook, command)| {
        (
            format!("the {hook} hook"),
            command.trim_start_matches("./").trim_start_matches("node_modules/.bin/").to_owned(),
        )
    }));
    for (field, label) in [
        ("dependencies", "dependency"),
        ("optionalDependencies", "dependency"),
        ("peerDependencies", "peer dependency"),
    ] {
        for (name, spec) in json[field].as_object().into_iter().flatten() {
            let spec = spec
                .as_str()
                .unwrap_or_default()
                .trim()
                .trim_start_matches("git+")
                .trim_start_matches("github:")
                .replace(".git", "");
            claims.insert(format!("the {label} {name}"), if spec.is_empty() { "*".into() } else { spec });
        }
    }
    claims
}
