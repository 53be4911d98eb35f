//! A package's manifest by meaning, and how that meaning changed.

mod npm;
mod python;
mod targets;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use npm::{from_json, install_hooks, parse_json};
use serde::{Deserialize, Serialize};
use shipdiff_archive::{Ecosystem, Snapshot};
pub(crate) use targets::{MissingTarget, missing_targets};
use utoipa::ToSchema;

use crate::secrets::mask;

#[derive(Default)]
pub struct Manifest {
    pub name: Option<String>,
    pub version: Option<String>,
    pub(crate) entries: BTreeMap<(Field, String), Entry>,
    /// A file that should have been read for it, and why it could not be.
    pub(crate) error: Option<(String, String)>,
}

#[derive(Clone, Default)]
pub(crate) struct Entry {
    pub value: String,
    /// The file that says it.
    pub path: String,
    pub source: Source,
}

/// Where a dependency comes from.
#[derive(Clone, Default, PartialEq)]
pub(crate) enum Source {
    /// It is no dependency.
    #[default]
    None,
    /// The registry: the package's real name, and the lowest version that the range names.
    Registry { name: String, version: Option<String> },
    /// git, a URL or a file.
    Elsewhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = ManifestField)]
pub enum Field {
    Dependency,
    OptionalDependency,
    PeerDependency,
    /// One that is installed only on request.
    ExtraDependency,
    DevDependency,
    Script,
    Build,
    EntryPoint,
    License,
    Engine,
}

impl Field {
    pub fn label(self) -> &'static str {
        match self {
            Self::Dependency => "dependency",
            Self::OptionalDependency => "optional dependency",
            Self::PeerDependency => "peer dependency",
            Self::ExtraDependency => "extra dependency",
            Self::DevDependency => "dev dependency",
            Self::Script => "script",
            Self::Build => "build",
            Self::EntryPoint => "entry point",
            Self::License => "licence",
            Self::Engine => "engine",
        }
    }

    /// Whether installing the package installs such a dependency too.
    pub(crate) fn is_runtime(self) -> bool {
        matches!(self, Self::Dependency | Self::OptionalDependency | Self::PeerDependency)
    }
}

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
}

impl ManifestChange {
    /// `+ 1.0`, `− 1.0` or `1.0 → 2.0`.
    pub fn describe(&self) -> String {
        let or_any = |value: &String| if value.is_empty() { "(any)".to_owned() } else { value.clone() };
        match (self.old.as_ref().map(or_any), self.new.as_ref().map(or_any)) {
            (Some(old), Some(new)) => format!("{old} → {new}"),
            (old, None) => format!("removed, was {}", old.unwrap_or_default()),
            (None, Some(new)) => format!("added, {new}"),
        }
    }
}

impl Manifest {
    pub fn of(ecosystem: Ecosystem, package: &Snapshot) -> Self {
        match ecosystem {
            Ecosystem::Npm => npm::read(package),
            Ecosystem::Pypi => python::read(package),
        }
    }

    fn add(&mut self, field: Field, name: &str, value: &str, path: &str, source: Source) {
        let entry = self.entries.entry((field, name.to_owned())).or_default();
        // A Python package may need one dependency several times, under different markers.
        if !entry.path.is_empty() {
            entry.value.push_str(" | ");
        }
        entry.value.push_str(value);
        path.clone_into(&mut entry.path);
        if entry.source != Source::Elsewhere {
            entry.source = source;
        }
    }

    pub(crate) fn get(&self, field: Field, name: &str) -> Option<&Entry> {
        self.entries.get(&(field, name.to_owned()))
    }

    pub(crate) fn changes(ecosystem: Ecosystem, old: &Self, new: &Self) -> Vec<ManifestChange> {
        let keys: BTreeSet<_> = old.entries.keys().chain(new.entries.keys()).collect();
        let mut changes = Vec::new();
        for key in keys {
            let (before, after) = (old.entries.get(key), new.entries.get(key));
            if before.map(|entry| &entry.value) == after.map(|entry| &entry.value) {
                continue;
            }
            let (field, name) = key.clone();
            changes.push(ManifestChange {
                field,
                name,
                old: before.map(|entry| mask(&entry.value).into_owned()),
                new: after.map(|entry| mask(&entry.value).into_owned()),
                url: diff_page(ecosystem, before.map(|entry| &entry.source), after.map(|entry| &entry.source)),
            });
        }
        changes
    }
}

fn diff_page(ecosystem: Ecosystem, old: Option<&Source>, new: Option<&Source>) -> Option<String> {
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
