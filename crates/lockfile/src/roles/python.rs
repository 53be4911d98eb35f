//! The dependency graphs in Python's lockfiles.

use serde_json::Value;
use shipdiff_model::python::normalize_name;

use super::{ANY_VERSION, Dependent, Graph};
use crate::value::{fields, items};

/// The name that a requirement starts with.
fn leading_name(text: &str) -> String {
    normalize_name(text.trim().split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next().unwrap_or(text))
}

/// uv, Poetry, PDM and `pylock.toml`, of which only uv has entries for the project.
pub(super) fn read_toml(lock: &Value) -> Graph {
    let mut graph = Graph::default();
    let is_pdm = lock["metadata"].get("lock_version").is_some();
    let is_uv = lock["version"].is_number();
    for package in items(&lock["package"]).chain(items(&lock["packages"])) {
        let name = leading_name(package["name"].as_str().unwrap_or_default());
        let is_own = is_uv && ["virtual", "editable"].iter().any(|kind| package["source"].get(kind).is_some());
        let from = if is_own {
            link_groups(&mut graph, &package["dev-dependencies"], Dependent::root(Some(true)));
            link_groups(&mut graph, &package["dependency-groups"], Dependent::root(Some(true)));
            Dependent::root(Some(false))
        } else {
            let version = package["version"].as_str().filter(|_| is_uv).unwrap_or(ANY_VERSION);
            graph.add([format!("{name} {version}"), name.clone()], &name, version, stated_dev(package, is_pdm))
        };
        link(&mut graph, &package["dependencies"], from, is_uv);
        link_groups(&mut graph, &package["optional-dependencies"], from);
    }
    // A script, or a workspace whose root is no package.
    link(&mut graph, &lock["manifest"]["requirements"], Dependent::root(Some(false)), false);
    link_groups(&mut graph, &lock["manifest"]["dependency-groups"], Dependent::root(Some(true)));
    graph
}

fn link_groups(graph: &mut Graph, groups: &Value, from: Dependent) {
    fields(groups).for_each(|(_, list)| link(graph, list, from, true));
}

/// Poetry has a table by name, PDM a list of requirements, and the others a list of tables.
fn link(graph: &mut Graph, list: &Value, from: Dependent, by_version: bool) {
    fields(list).for_each(|(name, _)| graph.depend(from, leading_name(name)));
    for item in items(list) {
        let name = leading_name(item["name"].as_str().or(item.as_str()).unwrap_or_default());
        let version = item["version"].as_str().filter(|_| by_version);
        graph.depend(from, version.map(|version| format!("{name} {version}")).unwrap_or(name));
    }
}

fn stated_dev(package: &Value, is_pdm: bool) -> Option<bool> {
    let groups: Vec<_> = items(&package["groups"]).chain(package.get("category")).filter_map(Value::as_str).collect();
    match groups[..] {
        [] => None,
        _ if groups.contains(&if is_pdm { "default" } else { "main" }) => Some(false),
        ["dev"] => Some(true),
        // PDM's other groups may be the project's extras.
        _ => (!is_pdm).then_some(true),
    }
}

pub(super) fn read_pipenv(lock: &Value) -> Graph {
    let mut graph = Graph::default();
    for (category, packages) in fields(lock).filter(|(category, _)| *category != "_meta") {
        let dev = matches!(category.as_str(), "default" | "develop").then(|| category == "develop");
        for (name, _) in fields(packages) {
            graph.add([], &leading_name(name), ANY_VERSION, dev);
        }
    }
    graph
}

/// Reads the comments that pip-compile and uv write after a pin: `# via a, b`, or `# via` and a line for each.
pub(super) fn read_requirements(text: &str) -> Graph {
    let (mut graph, mut pinned, mut is_in_list) = (Graph::default(), None, false);
    for line in text.lines() {
        let (code, comment) = line.split_once('#').unwrap_or((line, ""));
        if code.starts_with(|c: char| !c.is_whitespace()) {
            let name = leading_name(code);
            pinned = (!code.starts_with('-') && name.len() <= super::MAX_NAME_BYTES).then_some(name);
            is_in_list = false;
        }
        let Some(name) = &pinned else { continue };
        let parents = match comment.trim().strip_prefix("via").filter(|rest| rest.is_empty() || rest.starts_with(' ')) {
            Some(rest) => {
                is_in_list = rest.is_empty();
                node(&mut graph, name);
                rest
            }
            None if is_in_list && comment.starts_with("  ") => comment,
            None => continue,
        };
        for parent in parents.split(',').map(str::trim).filter(|parent| !parent.is_empty()) {
            if parent.starts_with("-r ") || parent.ends_with(')') {
                graph.depend(Dependent::root(None), name.clone());
            } else if !parent.starts_with('-') {
                let from = node(&mut graph, &leading_name(parent));
                graph.depend(from, name.clone());
            }
        }
    }
    graph
}

fn node(graph: &mut Graph, name: &str) -> Dependent {
    let known = graph.keys.get(name).copied().map(Dependent::Package);
    known.unwrap_or_else(|| graph.add([name.to_owned()], name, ANY_VERSION, None))
}
