//! The things that a package has or lacks as a whole.

use std::collections::BTreeMap;

use shipdiff_syntax::module::Sighting;

use crate::apis::signature::Action;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Capability {
    Processes,
    Network,
    Eval,
    /// It takes the environment as a whole, and not only single variables.
    Environment,
}

impl Capability {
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
