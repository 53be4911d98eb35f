//! `entry-point`: pointing an entry at another file changes what runs without changing any code, and pointing it at
//! no file breaks the package.
//!
//! For example, `"main": "index.js"` becoming `"main": "test/stub.js"`, or `dist/` being left out of a release.

use std::hash::Hash;

use shipdiff_analysis::manifest::{Entry, Field};
use shipdiff_syntax::language::is_declarations;

use super::first_of;
use crate::{
    findings::{
        context::Context,
        evidence::Evidence,
        finding::{Rule, Severity},
        place::Place,
    },
    manifests::targets::{MissingTarget, newly_missing_targets},
};

const MAX_NAMED: usize = 5;

/// Each list has at least one item.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum EntryPoints<'a> {
    Changed { names: Vec<&'a str> },
    Missing { field: &'static str, targets: Vec<String> },
}

impl Evidence for EntryPoints<'_> {
    const RULE: Rule = Rule::EntryPoint;

    fn identity(&self) -> impl Eq + Hash {
        self
    }

    fn severity(&self) -> Severity {
        match self {
            Self::Missing { targets, .. } if !targets.iter().all(|target| is_declarations(target)) => Severity::Medium,
            // Without its types a package still runs.
            Self::Missing { .. } | Self::Changed { .. } => Severity::Info,
        }
    }

    fn place(&self, context: &Context) -> Place {
        let first = match self {
            Self::Changed { names } => names[0],
            Self::Missing { field, targets } => {
                return context.place_of("package.json", &[&format!("\"{field}\""), &targets[0]]);
            }
        };
        let entry =
            [&context.new, &context.old].into_iter().find_map(|side| side.manifest().get(Field::EntryPoint, first));
        let place = |entry: &Entry| {
            // In JSON a key is quoted, which tells it from the same word in a description.
            let quote = if entry.path.ends_with(".json") { "\"" } else { "" };
            let words: Vec<_> = first.split(' ').map(|word| format!("{quote}{word}{quote}")).collect();
            context.place_of(&entry.path, &words.iter().map(String::as_str).collect::<Vec<_>>())
        };
        entry.map(place).unwrap_or_default()
    }

    fn message(&self) -> String {
        match self {
            Self::Changed { names } => {
                let as_code = |name: &&str| {
                    name.split_once(' ').map_or_else(|| name.to_string(), |(field, key)| format!("{field}[\"{key}\"]"))
                };
                format!("entry points change: {}", first_of(&names.iter().map(as_code).collect::<Vec<_>>(), MAX_NAMED))
            }
            Self::Missing { field, targets } => {
                format!("`{field}` names {}, which the package does not hold", first_of(targets, MAX_NAMED))
            }
        }
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<EntryPoints<'a>> {
    let mut found = newly_missing(context);
    let changed = context.manifest_changes.iter().filter(|change| change.field == Field::EntryPoint);
    let names: Vec<_> = changed.map(|change| change.name.as_str()).collect();
    if !names.is_empty() && !context.is_first_release() {
        found.push(EntryPoints::Changed { names });
    }
    found
}

fn newly_missing<'a>(context: &Context) -> Vec<EntryPoints<'a>> {
    let new = newly_missing_targets(&context.old, &context.new);
    let of_field = |group: &[MissingTarget]| EntryPoints::Missing {
        field: group[0].field,
        targets: group.iter().map(|missing| missing.target.clone()).collect(),
    };
    new.chunk_by(|a, b| a.field == b.field).map(of_field).collect()
}
