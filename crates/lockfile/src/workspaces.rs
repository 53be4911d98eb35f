//! The packages of a project besides its root.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde_json::Value;

use crate::{
    tree::{Project, join},
    value::items,
};

/// The paths, from the lockfile's folder, of the workspaces' `package.json` files. `root` is the project's own, and
/// `pnpm` is its `pnpm-workspace.yaml`.
pub fn npm_manifests(project: Project, root: &Value, pnpm: &Value) -> Vec<String> {
    let patterns = [&root["workspaces"], &root["workspaces"]["packages"], &pnpm["packages"]];
    manifests(project, "package.json", patterns.into_iter().flat_map(items))
}

pub fn npm_names(project: Project) -> BTreeSet<String> {
    let name = |path: &String| project.parsed(path)["name"].as_str().map(str::to_owned);
    let (root, pnpm) = (project.parsed("package.json"), project.parsed("pnpm-workspace.yaml"));
    npm_manifests(project, &root, &pnpm).iter().filter_map(name).collect()
}

/// The paths, from the lockfile's folder, of the manifests in the folders that the patterns name.
pub fn manifests<'v>(project: Project, file_name: &str, patterns: impl Iterator<Item = &'v Value>) -> Vec<String> {
    let patterns: Vec<_> = patterns.filter_map(Value::as_str).collect();
    if patterns.is_empty() {
        return Vec::new();
    }
    let wanted = globs(patterns.iter().copied().filter(|pattern| !pattern.starts_with('!')));
    let excluded = globs(patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')));
    // A `*` stands for no hidden folder.
    let spelled: BTreeSet<_> = patterns.iter().flat_map(|pattern| pattern.split('/')).collect();
    let is_passed_over = |name: &str| name == "node_modules" || (name.starts_with('.') && !spelled.contains(name));
    let (prefix, suffix) = (join(project.folder, ""), format!("/{file_name}"));
    let mut members = Vec::new();
    for path in project.tree.paths().iter().filter_map(|path| path.strip_prefix(&prefix)) {
        if let Some(folder) = path.strip_suffix(&suffix)
            && wanted.is_match(folder)
            && !excluded.is_match(folder)
            && !excluded.is_match(path)
            && !folder.split('/').any(is_passed_over)
        {
            members.push(path.to_owned());
        }
    }
    members
}

/// A pattern that cannot be read names nothing.
pub fn globs<'a>(patterns: impl Iterator<Item = &'a str>) -> GlobSet {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        if let Ok(glob) = GlobBuilder::new(pattern).literal_separator(true).build() {
            set.add(glob);
        }
    }
    set.build().unwrap_or_default()
}
