//! What a native binary can do, as far as its tables and strings tell.
//!
//! Machine code is never read, so this is a lower bound: a system call needs no import.

mod addresses;
pub(crate) mod binary;
mod elf;
pub(crate) mod format;
mod imports;
mod macho;
mod names;
mod pe;
mod site;
mod symbols;
mod wasm;

pub use self::{
    binary::{Binary, Opacity},
    format::{Format, format_of},
    names::stable_name,
    site::Site,
};

#[cfg(test)]
mod tests;
