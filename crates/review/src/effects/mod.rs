//! What a release does that the one before it did not.

mod effect;

pub use self::effect::{Effect, EffectKind, When};
