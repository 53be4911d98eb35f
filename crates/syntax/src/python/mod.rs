//! Parses Python with ruff's parser.

mod depth;
mod legacy;
mod lower;
mod names;
mod obfuscation;
pub(crate) mod parse;
mod shape;
mod tokens;

pub use self::parse::{decode, starts_as_prose};
