//! What a binary is seen to use.

use crate::kinds::EffectKind;

/// An imported symbol, a linked library or an embedded address.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    pub effect: EffectKind,
    /// Without what a rebuild changes, such as a library's version.
    pub name: String,
}
