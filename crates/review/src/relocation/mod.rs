//! Finds whole functions and classes that move within a Python module, and mean the same there.
//!
//! Each becomes an edit of its own, which folds as `moved-code`. The texts stay as they are shipped.

mod module;
pub(crate) mod moves;
mod relocated;
mod within;
