//! What a result was worked out from.

use serde::{Deserialize, Serialize};

use crate::{id::FileKey, resolve::way::Way};

/// A result holds for any release in which these are the same.
#[derive(Default, Serialize, Deserialize)]
pub struct Reads {
    pub files: Vec<FileKey>,
    /// Those that failed too, since a file that is added can answer one.
    pub resolutions: Vec<Resolution>,
    /// Paths that were looked for, and whether there was a file.
    pub paths: Vec<(String, bool)>,
}

#[derive(Serialize, Deserialize)]
pub struct Resolution {
    pub importer: String,
    pub way: Way,
    pub name: String,
    pub found: Option<String>,
}
