//! `url-dependency` and `new-dependency`, in the archive's manifest and in the registry's.

use super::{Case, Finding, Release, Rule};
use crate::manifest::{self, Entry, Source};

pub(super) fn check(case: &Case) -> Vec<Finding> {
    let (old, mut new) = (runtime(&case.old), runtime(&case.new));
    new.dedup_by(|a, b| a.0 == b.0 && a.1.value == b.1.value);
    let finding = |(name, entry): &(String, Entry)| {
        let mut before =
            old[old.partition_point(|it| it.0 < *name)..].iter().take_while(|it| it.0 == *name).map(|it| &it.1);
        let finding = match &entry.source {
            Source::Elsewhere if before.all(|it| it.value != entry.value) => {
                Finding::new(Rule::UrlDependency, format!("{name} comes from outside the registry: {}", entry.value))
            }
            Source::Registry { name: real, .. }
                if before.all(|it| !matches!(&it.source, Source::Registry { name, .. } if name == real)) =>
            {
                let what =
                    if real == name { "is a new dependency".to_owned() } else { format!("is now an alias of {real}") };
                Finding::new(
                    Rule::NewDependency,
                    format!("{name} {what} ({})", if entry.value.is_empty() { "any version" } else { &entry.value }),
                )
            }
            _ => return None,
        };
        let quoted = format!("\"{name}\"");
        let words: &[&str] =
            if entry.path.ends_with(".json") { &["ependencies\"", &quoted] } else { &[&format!(": {name}")] };
        Some(case.place(finding, &entry.path, words))
    };
    let (mut added, mut findings): (Vec<_>, Vec<_>) =
        new.iter().filter_map(finding).partition(|it| it.rule == Rule::NewDependency);
    // Against the empty package every dependency is new, which is one fact and not many.
    if case.old.files.files().is_empty() && added.len() > 1 {
        let names: Vec<_> = added.iter().filter_map(|it| it.message.split(' ').next()).collect();
        let message =
            Finding::new(Rule::NewDependency, format!("it has {} dependencies: {}", names.len(), names.join(", ")))
                .message;
        added = vec![Finding { message, ..added.swap_remove(0) }];
    }
    findings.extend(added);
    findings
}

/// By name.
fn runtime(release: &Release) -> Vec<(String, Entry)> {
    let listed = release.listed.as_ref().map(|it| manifest::from_json(it, "package.json")).unwrap_or_default();
    let entries = release.manifest.entries.iter().chain(&listed.entries).filter(|((field, _), _)| field.is_runtime());
    let mut entries: Vec<_> = entries.map(|((_, name), entry)| (name.clone(), entry.clone())).collect();
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    entries
}
