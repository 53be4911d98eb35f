//! What a finding is about, for programs that group findings or decide on them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Topic {
    /// Binaries that replace none of the old release.
    FirstBinaries {
        count: usize,
        /// Whether their imports show that they can neither connect nor start a process.
        #[serde(default)]
        offline: bool,
    },
    /// Binaries that replace others, and gained no effect that matters.
    RebuiltBinaries { count: usize },
    /// Binaries that replace others, and gained these symbols, libraries or addresses.
    ExtendedBinaries { count: usize, gains: Vec<String> },
    /// Binaries that replace others, and whose imports do not tell what they do.
    OpaqueBinaries { count: usize },
    /// An install hook with the same command runs the same files. Only JavaScript or Python changes, and gains no effect.
    SameHook,
    /// A dependency that installs the package of its own name.
    Dependency { name: String },
    /// A known vulnerability, or malware.
    Advisory { id: String },
}
