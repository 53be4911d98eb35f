//! The mark on a backup that is still being made.
//!
//! A backup's rows arrive last, so one that was cut short looks like a sound installation with nothing in it. The mark is
//! on the unfinished ones, since any data folder can be restored, and those of older releases have no mark of either kind.

use std::{
    fs,
    path::{Path, PathBuf},
};

use shipdiff_base::error::{Error, Result};

use crate::{
    failure::unusable_folder,
    private_files::{create_private_file, create_private_folder},
};

fn mark_in(folder: &Path) -> PathBuf {
    folder.join("unfinished-backup")
}

pub(super) fn mark(folder: &Path) -> Result<()> {
    let marked = create_private_folder(folder).and_then(|()| create_private_file(&mark_in(folder))?.sync_all());
    marked.map_err(|cause| unusable_folder(folder, cause))
}

pub(super) fn unmark(folder: &Path) -> Result<()> {
    fs::remove_file(mark_in(folder)).map_err(|cause| unusable_folder(folder, cause))
}

pub fn refuse_unfinished_backup(folder: &Path) -> Result<()> {
    if mark_in(folder).exists() {
        let message = format!("{} is an unfinished backup: it was cut short, or is still being made", folder.display());
        return Err(Error::bad_request(message).with_hint("use another backup, or run `shipdiff backup` again"));
    }
    Ok(())
}
