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

impl Effect {
    /// `network on import: fetch`.
    pub fn title(&self) -> String {
        let when = if self.when == When::Test { "in a test".to_owned() } else { format!("on {}", self.when) };
        format!("{} {when}: {}", self.effect, self.api)
    }

    /// `path:line`, or the path of a binary.
    pub fn place(&self) -> String {
        self.line.map_or_else(|| self.path.clone(), |line| format!("{}:{line}", self.path))
    }

    /// What was worked out of its arguments, and cannot be read in its code.
    pub fn unseen_detail(&self) -> impl Iterator<Item = &str> {
        let is_seen = |detail: &str| detail.split(['…', ' ']).all(|piece| self.code.contains(piece.trim_matches('/')));
        self.detail.iter().map(String::as_str).filter(move |detail| !is_seen(detail))
    }

    /// Less is riskier.
    pub fn rank(&self) -> impl Ord + use<> {
        self.effect.rank(self.when)
    }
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

impl EffectKind {
    pub(super) fn rank(self, when: When) -> impl Ord {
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

crate::findings::display_as_serialized!(EffectKind, When);
