//! The things that a package has or lacks as a whole.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use shipdiff_syntax::module::Sighting;
use utoipa::ToSchema;

use crate::{apis::signature::Action, kinds::EffectKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Capability {
    Processes,
    Network,
    Eval,
    /// It takes the environment as a whole, and not only single variables.
    Environment,
}

impl Capability {
    /// The kind of the sites that use it.
    pub fn effect(self) -> EffectKind {
        match self {
            Self::Processes => EffectKind::Process,
            Self::Network => EffectKind::Network,
            Self::Eval => EffectKind::Eval,
            Self::Environment => EffectKind::SecretRead,
        }
    }

    /// To follow "can".
    pub fn verb(self) -> &'static str {
        match self {
            Self::Processes => "start processes",
            Self::Network => "use the network",
            Self::Eval => "evaluate strings as code",
            Self::Environment => "read the whole environment",
        }
    }

    pub(crate) fn of(action: Action) -> Option<Self> {
        match action {
            Action::Process => Some(Self::Processes),
            Action::Network | Action::Download => Some(Self::Network),
            Action::Eval => Some(Self::Eval),
            _ => None,
        }
    }
}

/// The first use of each, with the name by which it is used.
pub type Capabilities = BTreeMap<Capability, Sighting<String>>;
