//! The files that `package.json` promises, and that the package lacks.

use serde_json::Value;
use shipdiff_analysis::{manifest::parse_json, release::Release};
use shipdiff_archive::{Ecosystem, Snapshot};
use shipdiff_syntax::paths;

/// Any other condition is taken only on request, and often names sources that were never meant to be shipped.
const CONDITIONS: &str =
    "default import require module module-sync node node-addons browser types react-native deno bun";
/// Each is held against every file.
const MAX_PATTERNS: usize = 200;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct MissingTarget {
    pub field: &'static str,
    /// As it is written.
    pub target: String,
}

pub fn newly_missing_targets(old: &Release, new: &Release) -> Vec<MissingTarget> {
    if new.ecosystem != Ecosystem::Npm {
        return Vec::new();
    }
    let mut seen: foldhash::HashSet<_> = missing_targets(old, old.files).into_iter().collect();
    let mut missing = missing_targets(new, old.files);
    missing.retain(|target| seen.insert(target.clone()));
    missing
}

/// A pattern promises no file, so it counts only if it matched one in the `earlier` release.
fn missing_targets(release: &Release, earlier: &Snapshot) -> Vec<MissingTarget> {
    let package = release.files;
    let json = package.file("package.json").and_then(|file| parse_json(&file.contents).ok()).unwrap_or_default();
    let mut missing = Vec::new();
    let mut add = |field, target: &str| missing.push(MissingTarget { field, target: target.to_owned() });
    if let Some(main) = json["main"].as_str().filter(|main| !matches!(*main, "" | "." | "./"))
        && release
            .modules
            .resolve_relative("", &format!("./{}", main.trim_end_matches('/')))
            .is_none_or(|file| !is_found_by_node(main, &file.path))
    {
        add("main", main);
    }
    let commands: Vec<_> = match &json["bin"] {
        Value::Object(commands) => commands.values().collect(),
        Value::Array(commands) => commands.iter().collect(),
        command => vec![command],
    };
    for command in commands.into_iter().filter_map(Value::as_str) {
        if !command.is_empty() && !has_file(package, &command.replace('\\', "/")) {
            add("bin", command);
        }
    }
    let mut patterns = 0;
    for target in exported(&json["exports"]) {
        let is_pattern = target.contains('*') || target.ends_with('/');
        patterns += usize::from(is_pattern);
        let is_there = if is_pattern {
            patterns > MAX_PATTERNS || has_match(package, target) || !has_match(earlier, target)
        } else {
            has_file(package, target)
        };
        if !is_there {
            add("exports", target);
        }
    }
    missing
}

/// A bundler would take `index.ts` for `index`, but Node does not. A package of declarations has nothing to load.
fn is_found_by_node(main: &str, path: &str) -> bool {
    !path.ends_with(".ts") || path.ends_with(".d.ts") || main.ends_with(".ts")
}

fn exported(exports: &Value) -> Vec<&str> {
    let (mut targets, mut pending) = (Vec::new(), vec![exports]);
    while let Some(value) = pending.pop() {
        match value {
            Value::String(target) if target.starts_with("./") => targets.push(target.as_str()),
            // Node falls back only from a target that is malformed, never from one that is missing.
            Value::Array(fallbacks) => pending.extend(fallbacks.first()),
            Value::Object(entries) => {
                let is_taken = |key: &str| key.starts_with('.') || CONDITIONS.split(' ').any(|known| known == key);
                pending.extend(entries.iter().rev().filter(|(key, _)| is_taken(key)).map(|(_, value)| value));
            }
            _ => {}
        }
    }
    targets
}

fn has_file(package: &Snapshot, target: &str) -> bool {
    paths::resolve("", &format!("./{target}")).is_some_and(|path| package.file(&path).is_some())
}

fn has_match(package: &Snapshot, pattern: &str) -> bool {
    let pattern = pattern.trim_start_matches("./");
    let start = pattern.split('*').next().unwrap_or_default();
    let end = pattern.rsplit_once('*').map_or("", |(_, end)| end);
    package.files().iter().any(|file| file.path.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)))
}
