//! Where uv installs each package. Its lockfile puts markers on dependencies, so a package is installed wherever all the
//! markers on some path from the project hold:
//!
//! ```text
//! project ─(os_name == 'nt')─► a ─(python_version < '3.11')─► b       b: os_name == 'nt' and python_version < '3.11'
//! ```

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;
use shipdiff_model::python::normalize_name;

use crate::value::{fields, items};

/// A package with more paths to it, or longer markers on one, counts as installed everywhere.
const MAX_PATHS: usize = 16;
const MAX_PATH_BYTES: usize = 1024;

/// The markers on one path.
type Path<'a> = BTreeSet<&'a str>;

/// A marker for each package, in the lockfile's order. `None` for one that nothing leads to.
pub fn markers(lock: &Value) -> Vec<Option<String>> {
    let packages: Vec<_> = items(&lock["package"]).collect();
    let mut by_name: HashMap<(String, Option<&str>), Vec<usize>> = HashMap::new();
    for (index, package) in packages.iter().enumerate() {
        let name = normalize_name(package["name"].as_str().unwrap_or_default());
        by_name.entry((name.clone(), package["version"].as_str())).or_default().push(index);
        by_name.entry((name, None)).or_default().push(index);
    }
    if by_name.values().any(|copies| copies.len() > MAX_PATHS) {
        return vec![None; packages.len()];
    }
    let targets = |dependency: &Value| {
        let name = normalize_name(dependency["name"].as_str().unwrap_or_default());
        // uv compares versions and we only their spellings, so one that is not found may be any of that name.
        let exact = by_name.get(&(name.clone(), dependency["version"].as_str()));
        exact.or_else(|| by_name.get(&(name, None))).cloned().unwrap_or_default()
    };

    let mut pending: Vec<(usize, Path)> = Vec::new();
    let members: BTreeSet<_> =
        items(&lock["manifest"]["members"]).filter_map(Value::as_str).map(normalize_name).collect();
    for (index, package) in packages.iter().enumerate() {
        let is_folder = ["virtual", "editable", "directory"].iter().any(|kind| package["source"].get(kind).is_some());
        if is_folder || members.contains(&normalize_name(package["name"].as_str().unwrap_or_default())) {
            pending.push((index, Path::new()));
        }
    }
    // A script, or a workspace whose root is no package.
    let manifest = &lock["manifest"];
    for dependency in items(&manifest["requirements"]).chain(grouped(&manifest["dependency-groups"])) {
        pending.extend(targets(dependency).into_iter().map(|index| (index, extended(&Path::new(), dependency))));
    }

    let mut paths: Vec<Vec<Path>> = vec![Vec::new(); packages.len()];
    let mut visits = vec![0; packages.len()];
    while let Some((index, mut path)) = pending.pop() {
        if paths[index].iter().any(|known| known.is_subset(&path)) {
            continue;
        }
        visits[index] += 1;
        if visits[index] > MAX_PATHS || path.iter().map(|marker| marker.len()).sum::<usize>() > MAX_PATH_BYTES {
            path.clear();
        }
        paths[index].retain(|known| !path.is_subset(known));
        for dependency in dependencies(packages[index]) {
            pending.extend(targets(dependency).into_iter().map(|target| (target, extended(&path, dependency))));
        }
        paths[index].push(path);
    }
    paths.into_iter().map(|paths| written(&paths)).collect()
}

fn grouped(groups: &Value) -> impl Iterator<Item = &Value> {
    fields(groups).flat_map(|(_, list)| items(list))
}

/// With those of every extra and group, since any may be asked for.
fn dependencies(package: &Value) -> impl Iterator<Item = &Value> {
    let groups = ["optional-dependencies", "dev-dependencies", "dependency-groups"].map(|key| grouped(&package[key]));
    items(&package["dependencies"]).chain(groups.into_iter().flatten())
}

fn extended<'a>(path: &Path<'a>, dependency: &'a Value) -> Path<'a> {
    path.iter().copied().chain(dependency["marker"].as_str()).collect()
}

fn written(paths: &[Path]) -> Option<String> {
    let all = |path: &Path| Vec::from_iter(path.iter().map(|marker| format!("({marker})"))).join(" and ");
    let alternatives: BTreeSet<_> = paths.iter().map(all).collect();
    (!paths.is_empty()).then(|| Vec::from_iter(alternatives).join(" or "))
}
