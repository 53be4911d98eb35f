//! How a manifest's meaning changed.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use shipdiff_analysis::manifest::{Field, Source};
use shipdiff_analysis::release::Release;
use shipdiff_archive::Ecosystem;
use shipdiff_model::python::Requirement;
use shipdiff_syntax::secrets::mask;
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ManifestChange {
    pub field: Field,
    pub name: String,
    /// Null if it was added.
    pub old: Option<String>,
    /// Null if it was removed.
    pub new: Option<String>,
    /// For a dependency from the registry, the page of its own diff, by the lowest versions that its ranges name.
    pub url: Option<String>,
    /// Whether it changes nothing for whoever installs the package: a dev dependency, a script that nothing runs, or a
    /// requirement that is only written another way.
    #[serde(default)]
    pub noise: bool,
}

impl ManifestChange {
    /// `dependency left-pad`, or `licence`.
    pub fn subject(&self) -> String {
        match self.field {
            Field::License => self.field.label().to_owned(),
            field => format!("{} {}", field.label(), self.name),
        }
    }

    /// `+ 1.0`, `− 1.0` or `1.0 → 2.0`.
    pub fn describe(&self) -> String {
        let or_any = |value: &String| if value.is_empty() { "(any)".to_owned() } else { value.clone() };
        match (self.old.as_ref().map(or_any), self.new.as_ref().map(or_any)) {
            (Some(old), Some(new)) => format!("{old} → {new}"),
            (old, None) => format!("removed, was {}", old.unwrap_or_default()),
            (None, Some(new)) => format!("added as {new}"),
        }
    }
}

pub fn diff_page(ecosystem: Ecosystem, old: Option<&Source>, new: Option<&Source>) -> Option<String> {
    let Source::Registry { name, version } = new.or(old)? else { return None };
    let is_plain = |text: &str| {
        text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"@/-_.+!".contains(&byte)) && !text.contains("..")
    };
    let page = match (old, new, version) {
        (None, _, version) => format!("/{ecosystem}/{name}/none/{}", version.as_deref().unwrap_or("latest")),
        (Some(Source::Registry { name: before, version: Some(from) }), Some(_), Some(to))
            if before == name && from != to =>
        {
            format!("/{ecosystem}/{name}/{from}/{to}")
        }
        _ => format!("/{ecosystem}/{name}"),
    };
    is_plain(&page).then_some(page)
}

pub fn manifest_changes(earlier: &Release, release: &Release) -> Vec<ManifestChange> {
    let (ecosystem, old, new) = (release.ecosystem, earlier.manifest(), release.manifest());
    let keys: BTreeSet<_> = old.entries.keys().chain(new.entries.keys()).collect();
    let mut changes = Vec::new();
    for key in keys {
        let (before, after) = (old.entries.get(key), new.entries.get(key));
        if before.map(|entry| &entry.value) == after.map(|entry| &entry.value) {
            continue;
        }
        let (field, name) = key.clone();
        let noise = match field {
            Field::DevDependency => release.noise().fields.contains("devDependencies"),
            Field::Script => release.noise().has_script(&name),
            Field::Dependency | Field::ExtraDependency if ecosystem == Ecosystem::Pypi => {
                before.zip(after).is_some_and(|(before, after)| is_respelled(&before.value, &after.value))
            }
            _ => false,
        };
        changes.push(ManifestChange {
            noise,
            field,
            name,
            old: before.map(|entry| mask(&entry.value).into_owned()),
            new: after.map(|entry| mask(&entry.value).into_owned()),
            url: diff_page(ecosystem, before.map(|entry| &entry.source), after.map(|entry| &entry.source)),
        });
    }
    // These decide whether it can be used at all.
    changes.sort_by_key(|change| !matches!(change.field, Field::Engine | Field::PeerDependency | Field::Format));
    changes
}

/// Each text has what follows the name in one or more requirements.
fn is_respelled(old: &str, new: &str) -> bool {
    let meanings = |text: &str| -> Option<BTreeSet<String>> {
        text.split(" | ").map(|details| Some(Requirement::parse(&format!("name {details}")).ok()?.meaning())).collect()
    };
    meanings(old).is_some_and(|old| Some(old) == meanings(new))
}
