//! JavaScript and TypeScript.

mod bindings;
mod layout;
mod lower;
mod names;
mod obfuscation;
pub(crate) mod parse;
mod shape;
mod skeleton;
mod tokens;
mod units;
mod words;

pub use self::words::MIN_WORD_LETTERS;
