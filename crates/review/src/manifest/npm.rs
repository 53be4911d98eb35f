//! `package.json`.

use std::collections::BTreeMap;

use serde_json::Value;
use shipdiff_archive::Snapshot;

use super::{Field, Manifest, Source};

const PATH: &str = "package.json";
const INSTALL_HOOKS: [&str; 3] = ["preinstall", "install", "postinstall"];

pub(super) fn read(package: &Snapshot) -> Manifest {
    match package.file(PATH).map(|it| parse_json(&it.contents)) {
        Some(Ok(json)) => from_json(&json, PATH),
        Some(Err(reason)) => Manifest { error: Some((PATH.into(), reason)), ..Manifest::default() },
        None => Manifest::default(),
    }
}

pub(crate) fn parse_json(bytes: &[u8]) -> Result<Value, String> {
    serde_json::from_str(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}'))
        .map_err(|error| error.to_string())
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub(crate) fn from_json(json: &Value, path: &str) -> Manifest {
    let own = |key: &str| json[key].as_str().map(str::to_owned);
    let mut manifest = Manifest { name: own("name"), version: own("version"), ..Manifest::default() };
    for (key, field) in [
        ("dependencies", Field::Dependency),
        ("optionalDependencies", Field::OptionalDependency),
        ("peerDependencies", Field::PeerDependency),
        ("devDependencies", Field::DevDependency),
    ] {
        for (name, spec) in fields(&json[key]) {
            let is_optional_peer =
                field == Field::PeerDependency && json["peerDependenciesMeta"][name]["optional"] == true;
            manifest.add(
                if is_optional_peer { Field::ExtraDependency } else { field },
                name,
                &text(spec),
                path,
                source(name, &text(spec)),
            );
        }
    }
    let mut add = |field, name: &str, value: &Value| manifest.add(field, name, &text(value), path, Source::None);
    fields(&json["scripts"]).for_each(|(name, command)| add(Field::Script, name, command));
    fields(&json["engines"]).for_each(|(name, range)| add(Field::Engine, name, range));
    for (key, field) in [("license", Field::License), ("os", Field::Engine), ("cpu", Field::Engine)] {
        json.get(key).into_iter().for_each(|value| add(field, key, value));
    }
    for key in ["main", "module", "browser", "bin", "exports"] {
        match json.get(key) {
            Some(Value::Object(targets)) => {
                targets.iter().for_each(|(name, it)| add(Field::EntryPoint, &format!("{key} {name}"), it))
            }
            other => other.into_iter().for_each(|it| add(Field::EntryPoint, key, it)),
        }
    }
    manifest
}

/// Follows npm-package-arg: whatever is not a range, a tag or an alias is fetched from somewhere else.
fn source(name: &str, spec: &str) -> Source {
    let (name, range) = match spec.trim().strip_prefix("npm:") {
        Some(alias) => alias.rsplit_once('@').filter(|(name, _)| !name.is_empty()).unwrap_or((alias, "")),
        None => (name, spec.trim()),
    };
    let is_file = range.starts_with('.') || [".tgz", ".tar.gz", ".tar"].iter().any(|it| range.ends_with(it));
    // npm cannot install these two at all: they are left over from a monorepo.
    let is_unresolved = range.starts_with("workspace:") || range.starts_with("catalog:");
    if (is_file || range.contains([':', '/', '\\'])) && !is_unresolved {
        return Source::Elsewhere;
    }
    let lowest = range.trim_start_matches(['^', '~', '=', '>', 'v', ' ']).split([' ', '|']).next();
    let lowest = lowest
        .filter(|it| it.splitn(3, '.').filter(|part| part.starts_with(|c: char| c.is_ascii_digit())).count() == 3);
    Source::Registry { name: name.to_owned(), version: lowest.map(str::to_owned) }
}

/// The commands that npm runs when it installs a package with this manifest, by hook.
pub(crate) fn install_hooks(json: &Value, has_binding_gyp: bool) -> BTreeMap<&'static str, String> {
    let declared = INSTALL_HOOKS
        .into_iter()
        .filter_map(|hook| Some((hook, json["scripts"][hook].as_str().filter(|it| !it.is_empty())?.to_owned())));
    let mut hooks: BTreeMap<_, _> = declared.collect();
    if has_binding_gyp && json["gypfile"] != false && !hooks.contains_key("preinstall") {
        hooks.entry("install").or_insert_with(|| "node-gyp rebuild".into());
    }
    hooks
}
