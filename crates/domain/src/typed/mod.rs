//! Reads what people type or paste to name a package and its versions, for the pages' box and the command line alike.
//!
//! [`lines`] takes off what surrounds the package in a title, a command or a manifest's line. [`words`] cuts the rest
//! into words, and [`reader`] takes each for a name or a version. No registry is asked.

mod lines;
mod page_address;
mod parsed;
mod reader;
mod text;
mod versions;
mod words;

pub use self::{
    parsed::{Clue, Typed},
    text::{Meaning, is_page_address, meaning, names_package, of_short_path, package, pattern, watched},
    versions::wanted,
};

#[cfg(test)]
mod tests;
