//! The brief of a whole update: the two answers, a table, what breaks, what to decide, and what was not checked.

mod fitting;
mod markup;
mod outdated;
mod overview;
mod parts;
mod your_code;

pub use self::{
    fitting::{DEFAULT_MAX_BYTES, DEFAULT_MAX_USES, MIN_BYTES, write},
    markup::Medium,
    outdated::write_outdated,
    parts::{Options, unquoted_effects},
};
