//! Changes that are not code that the package runs.
//!
//! This is weaker than a fold: the change is real and is shown at full depth. A class is decided by parsing and by what
//! loads the file, never by its name alone, and every rule still examines it.

pub(crate) mod class;
mod data;
pub(crate) mod files;
mod inert;
mod manifest;
mod settings;
mod values;

pub use self::class::SetAside;
