//! What a module is able to do, whether or not a call of it is seen.

pub(crate) mod find;
pub(crate) mod kinds;

pub use self::kinds::Capability;
