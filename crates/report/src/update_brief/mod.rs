//! The brief of a whole update: a verdict, the decisions, the new effects, the quiet packages and what was not checked.

mod fitting;
mod markup;
mod parts;

pub use self::{
    fitting::{DEFAULT_MAX_BYTES, MIN_BYTES, write},
    markup::Medium,
    parts::{Options, unquoted_effects},
};
