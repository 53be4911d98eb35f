//! What one parse tells of a piece of code, in terms that JavaScript and Python share.

pub(crate) mod dialect;
pub(crate) mod failure;
pub(crate) mod obfuscation;
pub(crate) mod parsed;
pub(crate) mod skeleton;
pub(crate) mod tokens;

pub use self::{
    dialect::{Dialect, Loader},
    failure::Failure,
    obfuscation::{Digest, Obfuscation, Sighting},
    parsed::{Detail, Module, Parsed, Shape},
    skeleton::{Event, Layout, PLACEHOLDER, Shorthand, Skeleton, Unit},
    tokens::{Class, Role, Token, Tokens},
};
