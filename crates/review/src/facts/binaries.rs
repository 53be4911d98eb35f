//! What a native binary imports and names.

use std::sync::Arc;

use shipdiff_archive::File;

use super::{Facts, table::Content};
use crate::native::{Binary, format_of};

impl Facts<'_> {
    /// `None` if the file is not compiled code.
    pub fn binary(&self, file: &File) -> Option<Arc<Binary>> {
        let format = format_of(&file.contents)?;
        Some(self.binaries.get(Content(file.contents.clone()), || Arc::new(Binary::read(format, &file.contents))))
    }
}
