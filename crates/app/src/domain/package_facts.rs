//! What the registry and the lockfiles say of a changed package. These names are public.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Whatever is not known is null or empty.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct PackageFacts {
    /// When the new version was published.
    pub published: Option<String>,
    pub yanked: bool,
    /// The publisher's message, if the new version is deprecated.
    pub deprecated: Option<String>,
    /// Whether only development needs it.
    pub dev: Option<bool>,
    /// Whether the project itself depends on it.
    pub direct: Option<bool>,
    /// The packages that depend on it.
    pub via: Vec<String>,
}

impl PackageFacts {
    /// Adds what another lockfile says of the same change.
    pub fn absorb(&mut self, other: Self) {
        self.dev = either(self.dev, other.dev, false);
        self.direct = either(self.direct, other.direct, true);
        self.via.extend(other.via);
        self.via.sort();
        self.via.dedup();
    }

    /// A few words for each fact that a reader of the brief needs.
    pub fn labels(&self) -> Vec<String> {
        Vec::from_iter((self.dev == Some(true)).then(|| "development".to_owned()))
    }
}

/// One lockfile is enough for the `decisive` answer. The other takes both.
fn either(a: Option<bool>, b: Option<bool>, decisive: bool) -> Option<bool> {
    if a == Some(decisive) || b == Some(decisive) { Some(decisive) } else { a.and(b) }
}
