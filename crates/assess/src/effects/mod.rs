//! What a release does that the one before it did not.
//!
//! ```text
//! scope ─► timeline ─► novelty ─► difference ─► listing
//! files    when        pairs      new, and why  one entry for each
//! ```

pub(crate) mod binaries;
pub(crate) mod difference;
pub(crate) mod effect;
pub(crate) mod listing;
pub(crate) mod new_effects;
mod novelty;
pub(crate) mod scope;
mod timeline;

pub use self::effect::Effect;
