//! What a site does, and when it can run.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// From the most telling to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EffectKind {
    /// Key, token and wallet files, or the whole environment.
    SecretRead,
    Eval,
    Process,
    Network,
    /// Replacing `fetch`, a built-in's prototype or another module's function.
    GlobalPatch,
    FileWrite,
    NativeLoad,
    /// A loop that nothing ends.
    EndlessLoop,
    /// A host, or an IP, e-mail or wallet address, in a string.
    Address,
    DynamicLoad,
    /// One variable.
    Environment,
}

impl EffectKind {
    pub fn rank(self, when: When) -> impl Ord {
        let is_minor = matches!(self, Self::DynamicLoad | Self::Environment);
        (when == When::Test, is_minor, !self.is_active(), when, self)
    }

    /// Whether it is a finding for such a site to be new and to run before anyone calls it.
    pub fn is_active(self) -> bool {
        !matches!(self, Self::NativeLoad | Self::Address | Self::DynamicLoad | Self::Environment)
    }
}

/// The earliest time at which a site can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum When {
    /// An install hook or a build script reaches it.
    Install,
    /// It runs as an entry point, a `bin` or what they load is loaded.
    Import,
    /// It runs if the user's code calls for it.
    Call,
    /// It is in a test that nothing else loads.
    Test,
}

crate::display_as_serialized!(EffectKind, When);
