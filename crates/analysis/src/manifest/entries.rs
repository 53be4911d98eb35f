//! A manifest's entries, by meaning.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Default)]
pub struct Manifest {
    pub name: Option<String>,
    pub version: Option<String>,
    pub entries: BTreeMap<(Field, String), Entry>,
    /// A file that should have been read for it, and why it could not be.
    pub error: Option<(String, String)>,
}

#[derive(Clone, Default)]
pub struct Entry {
    pub value: String,
    /// The file that says it.
    pub path: String,
    pub source: Source,
}

/// Where a dependency comes from.
#[derive(Clone, Default, PartialEq)]
pub enum Source {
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
    /// `type`, which says whether scripts are ES modules.
    Format,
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
            Self::Format => "module format",
        }
    }

    /// Whether installing the package installs such a dependency too.
    pub fn is_runtime(self) -> bool {
        matches!(self, Self::Dependency | Self::OptionalDependency | Self::PeerDependency)
    }
}

impl Manifest {
    pub(super) fn add(&mut self, field: Field, name: &str, value: &str, path: &str, source: Source) {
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

    pub fn get(&self, field: Field, name: &str) -> Option<&Entry> {
        self.entries.get(&(field, name.to_owned()))
    }
}
