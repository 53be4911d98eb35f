//! Reads files of this machine, with errors that name them.

use std::{fs, io::Read, path::Path};

use shipdiff_base::error::{Error, Result};

/// Reads one byte more than `most` at the most, which tells the caller that it is too long. A pipe has no size to ask.
pub fn read_at_most(path: &Path, most: u64) -> Result<Vec<u8>> {
    let read = |file: fs::File| {
        let mut bytes = Vec::with_capacity(file.metadata()?.len().min(most) as usize + 1);
        file.take(most.saturating_add(1)).read_to_end(&mut bytes).map(|_| bytes)
    };
    fs::File::open(path).and_then(read).map_err(|error| unreadable(path, &error))
}

pub fn unreadable(path: &Path, error: &dyn std::fmt::Display) -> Error {
    Error::bad_request(format!("{} cannot be read: {error}", path.display()))
}
