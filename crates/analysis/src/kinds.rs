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

    /// What such a site does, as the verb of a sentence.
    pub fn verb(self) -> &'static str {
        match self {
            Self::SecretRead => "reads secrets",
            Self::Eval => "evaluates a string as code",
            Self::Process => "starts a process",
            Self::Network => "uses the network",
            Self::GlobalPatch => "replaces something that other code uses",
            Self::FileWrite => "changes a file",
            Self::NativeLoad => "loads native code",
            Self::EndlessLoop => "loops without end",
            Self::Address => "mentions an address",
            Self::DynamicLoad => "loads a module by a computed name",
            Self::Environment => "reads an environment variable",
        }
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
    /// It runs as the package, or one of its modules, is imported.
    Import,
    /// It runs only if a `bin`, a console script or another of its programs is started.
    Command,
    /// It runs if the user's code calls for it.
    Call,
    /// It is in a test that nothing else loads.
    Test,
}

impl When {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Install => "on install",
            Self::Import => "on import",
            Self::Command => "as a command",
            Self::Call => "when called",
            Self::Test => "in a test",
        }
    }
}

crate::display_as_serialized!(EffectKind, When);
