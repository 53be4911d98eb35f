//! How much there is to read.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::file::FileSummary;
/// The files of a review, and the removed and added lines that are left to read in them.
#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = ReviewSize)]
pub struct Size {
    pub files: usize,
    pub lines: usize,
    pub bytes: usize,
}

impl Size {
    pub fn of<'a>(files: impl Iterator<Item = &'a FileSummary>) -> Self {
        let mut size = Self::default();
        for file in files {
            size.files += 1;
            size.lines += file.readable.lines;
            size.bytes += file.readable.bytes;
        }
        size
    }
}
