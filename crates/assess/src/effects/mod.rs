//! What a release does that the one before it did not.
//!
//! ```text
//! scope ─► timeline ─► novelty ─► difference ─► listing ───► witness
//! files    when        pairs      new, and why  one for each  the way there
//! ```

pub(crate) mod binaries;
pub(crate) mod difference;
pub(crate) mod effect;
pub(crate) mod listing;
pub(crate) mod new_effects;
mod novelty;
pub(crate) mod scope;
pub(crate) mod step;
pub(crate) mod timeline;
mod times;
mod witness;

pub use self::{
    effect::Effect,
    step::{Step, StepKind, describe_way},
};
