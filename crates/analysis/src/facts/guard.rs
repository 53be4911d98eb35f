//! Lets whoever runs the analysis know which text it is working on, and keep it from one.

use shipdiff_syntax::module::Failure;

/// A text can end the process that parses it. A supervisor that is told of each can leave that one out of the next attempt.
pub trait Guard: Send + Sync {
    /// Comes before work on one text. The error says why it must be left alone.
    fn enter(&self, text: &[u8]) -> Result<(), Failure>;

    /// Comes after each [`Self::enter`] that succeeded. Work on one text can lead to work on another, so they nest.
    fn leave(&self);
}
