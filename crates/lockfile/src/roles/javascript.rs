//! The dependency graphs in the lockfiles of npm, pnpm, yarn, Bun and Deno.

use std::collections::HashSet;

use serde_json::Value;
use shipdiff_model::npm::{Alias, last_name, split_name};

use super::{Dependent, Graph};
use crate::{
    readers::{deno, npm, pnpm},
    value::{fields, items},
};

const LISTS: [&str; 4] = ["dependencies", "optionalDependencies", "peerDependencies", "devDependencies"];
/// Each dependency is looked for beside every folder of its dependent's path, so long paths would cost much.
const MAX_PATH_BYTES: usize = 1024;
const MAX_NESTING: usize = 16;

struct Dependency<'a> {
    from: Dependent,
    name: &'a str,
    spec: &'a Value,
}

/// Only the development dependencies of the project and its workspaces are installed.
fn dependencies(entry: &Value, dependent: Dependent) -> Vec<Dependency<'_>> {
    let mut found = Vec::new();
    for list in LISTS {
        let is_dev = list == "devDependencies";
        let from = match dependent {
            Dependent::Project { workspace, .. } => Dependent::Project { dev: Some(is_dev), workspace },
            Dependent::Package(_) if is_dev => continue,
            package => package,
        };
        found.extend(fields(&entry[list]).map(|(name, spec)| Dependency { from, name, spec }));
    }
    found
}

/// The places where Node looks for `name` from the folder `path`, the nearest first.
fn places<'a>(path: &'a str, separator: &'a str, name: &'a str) -> impl Iterator<Item = String> {
    let path = if path.len() > MAX_PATH_BYTES { "" } else { path };
    let folders = std::iter::successors(Some(path), move |folder| Some(folder.rsplit_once(separator)?.0));
    let is_scope = |folder: &str| folder.rsplit('/').next().is_some_and(|last| last.starts_with('@'));
    let folders = folders.take(MAX_NESTING).filter(move |folder| !folder.is_empty() && !is_scope(folder));
    let top = format!("{}{name}", separator.trim_start_matches('/'));
    folders.map(move |folder| format!("{folder}{separator}{name}")).chain([top])
}

pub(super) fn read_npm(packages: &Value) -> Graph {
    let mut graph = Graph::default();
    for (path, entry) in fields(packages) {
        let package = match npm::folder_name(path) {
            None => graph.workspace(path),
            Some(folder) => {
                let (name, version) = (entry["name"].as_str().unwrap_or(folder), entry["version"].as_str());
                let package = graph.add([path.clone()], name, version.unwrap_or_default(), Some(entry["dev"] == true));
                graph.install_as(package, folder);
                package
            }
        };
        for Dependency { from, name, .. } in dependencies(entry, package) {
            let key = places(path, "/node_modules/", name).find(|key| packages.get(key).is_some());
            graph.depend_as(from, name, key.unwrap_or_else(|| format!("node_modules/{name}")));
        }
    }
    graph
}

/// Version 1 does not say what the project itself depends on, but its manifest does.
pub(super) fn read_nested_npm(lock: &Value, manifest: &Value) -> Graph {
    let (mut graph, mut entries) = (Graph::default(), Vec::new());
    let mut pending = vec![(String::new(), lock)];
    while let Some((prefix, parent)) = pending.pop() {
        for (folder, entry) in fields(&parent["dependencies"]) {
            let (path, version) =
                (format!("{prefix}node_modules/{folder}"), entry["version"].as_str().unwrap_or_default());
            let (name, version) = version.strip_prefix("npm:").and_then(split_name).unwrap_or((folder, version));
            pending.extend((path.len() < MAX_PATH_BYTES).then(|| (format!("{path}/"), entry)));
            let package = graph.add([path.clone()], name, version, Some(entry["dev"] == true));
            graph.install_as(package, folder);
            entries.push((package, path, entry));
        }
    }
    for Dependency { from, name, .. } in dependencies(manifest, Dependent::root(None)) {
        graph.depend_as(from, name, format!("node_modules/{name}"));
    }
    for (from, path, entry) in entries {
        for (name, _) in fields(&entry["requires"]) {
            if let Some(key) = places(&path, "/node_modules/", name).find(|key| graph.keys.contains_key(key)) {
                graph.depend(from, key);
            }
        }
    }
    graph
}

pub(super) fn read_bun(lock: &Value) -> Graph {
    let (mut graph, packages) = (Graph::default(), &lock["packages"]);
    let link = |graph: &mut Graph, path: &str, entry: &Value, package| {
        for Dependency { from, name, .. } in dependencies(entry, package) {
            let key = places(path, "/", name).find(|key| packages.get(key).is_some());
            graph.depend_as(from, name, key.unwrap_or_else(|| name.into()));
        }
    };
    for (folder, workspace) in fields(&lock["workspaces"]) {
        let path = workspace["name"].as_str().filter(|_| !folder.is_empty());
        let dependent = graph.workspace(folder);
        link(&mut graph, path.unwrap_or_default(), workspace, dependent);
    }
    for (path, entry) in fields(packages) {
        let Some((name, version)) = entry[0].as_str().and_then(split_name) else { continue };
        if !version.starts_with("workspace:") {
            let package = graph.add([path.clone()], name, version, None);
            graph.install_as(package, last_name(path));
            link(&mut graph, path, items(entry).find(|item| item.is_object()).unwrap_or(&Value::Null), package);
        }
    }
    graph
}

pub(super) fn read_pnpm(document: &Value) -> Graph {
    let mut graph = Graph::default();
    let entries = document.get("snapshots").unwrap_or(&document["packages"]);
    let link = |graph: &mut Graph, entry: &Value, package| {
        for Dependency { from, name, spec } in dependencies(entry, package) {
            let version = spec["version"].as_str().or(spec.as_str()).unwrap_or_default();
            // These are the keys of versions 9, 6 and 5. An alias gives the whole key in place of a version.
            let keys = [format!("{name}@{version}"), format!("/{name}@{version}"), format!("/{name}/{version}")];
            graph.depend_as(
                from,
                name,
                keys.into_iter().find(|key| entries.get(key).is_some()).unwrap_or_else(|| version.into()),
            );
        }
    };
    for (folder, importer) in fields(&document["importers"]) {
        let dependent = graph.workspace(folder);
        link(&mut graph, importer, dependent);
    }
    link(&mut graph, document, Dependent::root(None));
    for (key, entry) in fields(entries) {
        let (name, version) = (pnpm::name_of(document, key, entry), pnpm::version_of(document, key, entry));
        let package = graph.add([key.clone()], name, version, None);
        link(&mut graph, entry, package);
    }
    graph
}

/// A workspace's entry lists its development dependencies among the others.
pub(super) fn read_berry(document: &Value) -> Graph {
    let mut graph = Graph::default();
    let key = |name: &str, range: &str| format!("{name}@{}", range.strip_prefix("npm:").unwrap_or(range));
    for (descriptors, entry) in fields(document) {
        let Some((name, reference)) = entry["resolution"].as_str().and_then(split_name) else { continue };
        // A patched package has an entry for what the patch applies to as well, and dependents name that one.
        if reference.starts_with("patch:") && reference.contains("builtin<") {
            continue;
        }
        let from = if let Some(folder) = reference.strip_prefix("workspace:") {
            graph.workspace(folder)
        } else {
            // It is the resolution that is fetched, whatever `version` says.
            let resolved = reference.strip_prefix("npm:").and_then(|rest| rest.split("::").next());
            let version = resolved.or(entry["version"].as_str()).unwrap_or_default();
            let descriptors: Vec<_> = descriptors.split(", ").filter_map(split_name).collect();
            let package = graph.add(descriptors.iter().map(|(name, range)| key(name, range)), name, version, None);
            descriptors.iter().for_each(|(name, _)| graph.install_as(package, name));
            package
        };
        for (name, range) in fields(&entry["dependencies"]) {
            graph.depend_as(from, name, key(name, &range.as_str().map_or_else(|| range.to_string(), str::to_owned)));
        }
    }
    graph
}

/// It has no entry for the project, whose manifest says what it depends on.
pub(super) fn read_classic_yarn(text: &str, manifest: &Value) -> Graph {
    let unquoted = |text: &str| text.trim().trim_matches('"').to_owned();
    let (mut graph, mut patterns, mut package, mut is_in_list) = (Graph::default(), Vec::new(), None, false);
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
        let (key, value) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        if !line.starts_with(' ') {
            (patterns, package) = (line.trim_end().trim_end_matches(':').split(',').map(unquoted).collect(), None);
        } else if line.starts_with("    ") {
            if let Some(from) = package.filter(|_| is_in_list) {
                graph.depend(from, format!("{}@{}", unquoted(key), unquoted(value)));
            }
        } else if key == "version" {
            let Some((name, range)) = patterns.first().and_then(|pattern: &String| split_name(pattern)) else {
                continue;
            };
            let name = Alias::parse(range).map_or(name, |alias| alias.name).to_owned();
            let added = graph.add(patterns.clone(), &name, &unquoted(value), None);
            for pattern in std::mem::take(&mut patterns) {
                graph.install_as(added, split_name(&pattern).map_or(&pattern, |(name, _)| name));
            }
            package = Some(added);
        } else {
            is_in_list = matches!(key, "dependencies:" | "optionalDependencies:");
        }
    }
    for Dependency { from, name, spec } in dependencies(manifest, Dependent::root(None)) {
        let key = format!("{name}@{}", spec.as_str().unwrap_or_default());
        match graph.keys.get(&key) {
            // With workspaces, the root alone cannot say what is not direct, or only for development.
            Some(index) if manifest.get("workspaces").is_some() => graph.want(*index, None, name),
            Some(_) => graph.depend_as(from, name, key),
            None => {}
        }
    }
    // A pattern that nothing else asks for must be a workspace's.
    let asked: HashSet<_> = graph.edges.iter().map(|edge| &edge.key).collect();
    let unasked = graph.keys.iter().filter(|(pattern, _)| !asked.contains(pattern));
    for (pattern, index) in Vec::from_iter(unasked.map(|(pattern, index)| (pattern.clone(), *index))) {
        graph.want(index, None, split_name(&pattern).map_or(&pattern, |(name, _)| name));
    }
    graph
}

pub(super) fn read_deno(lock: &Value) -> Graph {
    let mut graph = Graph::default();
    let (entries, specifiers) = match lock["version"].as_str() {
        Some("2") => (&lock["npm"]["packages"], &Value::Null),
        Some("3") => (&lock["packages"]["npm"], &lock["packages"]["specifiers"]),
        _ => (&lock["npm"], &lock["specifiers"]),
    };
    for (key, entry) in fields(entries) {
        let Ok((name, version)) = deno::name_and_version(key) else { continue };
        // Since version 4, a package of which there is one version goes by its name.
        let from = graph.add([key.clone(), name.to_owned()], name, version, None);
        for list in [&entry["dependencies"], &entry["optionalDependencies"]] {
            for wanted in items(list).filter_map(Value::as_str) {
                match wanted.split_once("@npm:") {
                    Some((alias, key)) => graph.depend_as(from, alias, key.to_owned()),
                    None => graph.depend(from, wanted.to_owned()),
                }
            }
            for (name, key) in fields(list) {
                graph.depend_as(from, name, key.as_str().unwrap_or_default().to_owned());
            }
        }
    }
    let workspace = &lock["workspace"];
    for member in fields(&workspace["members"]).map(|(_, member)| member).chain([workspace]) {
        let wanted = items(&member["dependencies"]).chain(items(&member["packageJson"]["dependencies"]));
        for specifier in wanted.filter_map(Value::as_str) {
            let (Some(spec), Some(resolved)) = (specifier.strip_prefix("npm:"), specifiers[specifier].as_str()) else {
                continue;
            };
            let name = split_name(spec).map_or(spec, |(name, _)| name);
            let resolved = &resolved[..resolved.floor_char_boundary(MAX_PATH_BYTES)];
            let key = resolved.strip_prefix("npm:").map_or_else(|| format!("{name}@{resolved}"), str::to_owned);
            graph.depend_as(Dependent::root(None), name, key);
        }
    }
    graph
}
