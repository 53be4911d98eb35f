//! What a typed text says, before its registry is known.

use shipdiff_archive::Ecosystem;
/// What the text says of its registry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clue {
    None,
    /// One registry's way to write a version, which people also use for the other: `a@1` or `a==1`.
    Likely(Ecosystem),
    /// A prefix, a scope, an installer's name or the like.
    Certain(Ecosystem),
}

#[derive(Clone, Debug)]
pub struct Typed {
    pub clue: Clue,
    pub name: String,
    /// The package of the old side, if it is named too.
    pub(super) old_name: Option<String>,
    pub(super) from: Option<String>,
    pub(super) to: Option<String>,
}
