//! Python's package names and requirements.

mod marker;
mod requirement;

pub use marker::Marker;
pub use requirement::{Requirement, RequirementError};

use crate::NameError;

/// The endings of the archives that pip installs.
pub const ARCHIVE_SUFFIXES: &[&str] =
    &[".whl", ".zip", ".tar.gz", ".tgz", ".tar", ".tar.bz2", ".tbz", ".tar.xz", ".txz", ".tar.lzma", ".tlz"];

const MAX_NAME_BYTES: usize = 255;
const SEPARATORS: [char; 3] = ['-', '_', '.'];

/// The name as an index knows it.
pub fn parse_name(name: &str) -> Result<String, NameError> {
    if is_name(name) { Ok(normalize_name(name)) } else { Err(NameError::PythonShape) }
}

/// PEP 503: lower case, with each run of `-`, `_` and `.` as one `-`.
pub fn normalize_name(name: &str) -> String {
    let words: Vec<_> = name.split(SEPARATORS).filter(|word| !word.is_empty()).collect();
    words.join("-").to_ascii_lowercase()
}

/// Whether a package or an extra can be called so.
fn is_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len())
        && name.chars().all(is_name_char)
        && !name.starts_with(SEPARATORS)
        && !name.ends_with(SEPARATORS)
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || SEPARATORS.contains(&c)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_checked_and_normalised() {
        assert_eq!(parse_name("Zope._-Interface").as_deref(), Ok("zope-interface"));
        for name in ["", "-a", "a.", "a/b", "é", &"a".repeat(256)] {
            assert_eq!(parse_name(name), Err(NameError::PythonShape), "{name}");
        }
    }
}
