//! `package.json`.

use shipdiff_model::npm::INSTALL_HOOKS;
use std::collections::BTreeMap;

use serde_json::Value;
use shipdiff_archive::Snapshot;
use shipdiff_model::npm::{self, Dependency};

use super::entries::{Field, Manifest, Source};

const PATH: &str = "package.json";

pub(super) fn read(package: &Snapshot) -> Manifest {
    match package.file(PATH).map(|file| parse_json(&file.contents)) {
        Some(Ok(json)) => from_json(&json, PATH),
        Some(Err(reason)) => Manifest { error: Some((PATH.into(), reason.to_string())), ..Manifest::default() },
        None => Manifest::default(),
    }
}

pub fn parse_json(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_str(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}'))
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub fn from_json(json: &Value, path: &str) -> Manifest {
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
            let field = if is_optional_peer { Field::ExtraDependency } else { field };
            let spec = text(spec);
            manifest.add(field, name, &spec, path, source(name, &spec));
        }
    }
    let mut add = |field, name: &str, value: &Value| manifest.add(field, name, &text(value), path, Source::None);
    for (key, field) in [("scripts", Field::Script), ("engines", Field::Engine)] {
        for (name, value) in fields(&json[key]) {
            add(field, name, value);
        }
    }
    for (key, field) in
        [("license", Field::License), ("os", Field::Engine), ("cpu", Field::Engine), ("type", Field::Format)]
    {
        if let Some(value) = json.get(key) {
            add(field, key, value);
        }
    }
    for key in ["main", "module", "browser", "bin", "exports"] {
        match json.get(key) {
            Some(Value::Object(targets)) => {
                for (name, target) in targets {
                    add(Field::EntryPoint, &format!("{key} {name}"), target);
                }
            }
            Some(target) => add(Field::EntryPoint, key, target),
            None => {}
        }
    }
    manifest
}

fn source(key: &str, spec: &str) -> Source {
    let dependency = Dependency::parse(key, spec);
    match dependency.source {
        npm::Source::Elsewhere => Source::Elsewhere,
        // npm cannot install the last two at all: they are left over from a monorepo.
        npm::Source::Registry(_) | npm::Source::Workspace | npm::Source::Catalog => Source::Registry {
            name: dependency.name.to_owned(),
            version: dependency.lowest_version().map(str::to_owned),
        },
    }
}

/// The commands that npm runs when it installs a package with this manifest, by hook.
pub fn install_hooks(json: &Value, has_binding_gyp: bool) -> BTreeMap<&'static str, String> {
    let mut hooks = BTreeMap::new();
    for hook in INSTALL_HOOKS {
        if let Some(command) = json["scripts"][hook].as_str().filter(|command| !command.is_empty()) {
            hooks.insert(hook, command.to_owned());
        }
    }
    if has_binding_gyp && json["gypfile"] != false && !hooks.contains_key("preinstall") {
        hooks.entry("install").or_insert_with(|| "node-gyp rebuild".into());
    }
    hooks
}
