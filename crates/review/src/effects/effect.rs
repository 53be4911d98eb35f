use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A place where the new release touches the world, and the old one did not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Effect {
    pub effect: EffectKind,
    /// What is called, by its own name and not by an alias. For a binary it is a symbol or a library.
    pub api: String,
    pub when: When,
    pub path: String,
    /// In the raw view, from one. A binary has none.
    pub line: Option<usize>,
    /// The site as it is written, cut if it is long. It is empty for a binary.
    pub code: String,
    /// The arguments that are constant, decoded.
    pub detail: Vec<String>,
    /// The first few other files that have the same site.
    pub also_in: Vec<String>,
}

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

crate::findings::display_as_serialized!(EffectKind, When);
