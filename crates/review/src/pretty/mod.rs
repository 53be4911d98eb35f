//! The `pretty` view of minified scripts, style sheets and JSON.

pub(crate) mod aligned;
mod brackets;
pub(crate) mod matching;
mod moves;
mod quotes;
mod renaming;
pub(crate) mod reprint;
