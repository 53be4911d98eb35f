//! Removes the files that killed writers leave in a folder of blobs.
//!
//! `object_store` writes a blob as `NAME#1` and then renames it. Its listings hide such files, so eviction never meets them.
//! Every writer shares a lock while it writes. Whoever gets that lock alone thus knows that no such file is in use.

use std::{
    fs::{self, DirEntry, File},
    path::{Path, PathBuf},
    time::Duration,
};

use shipdiff_registry::Digest;

/// A busy folder may never be without a writer, and some file systems have no locks. No write pauses for this long.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub(super) struct BlobFolder {
    path: PathBuf,
}

impl BlobFolder {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned() }
    }

    /// Protects the partial files until what it gives is dropped. A write needs no lock to be right, so it goes on without.
    pub fn announce_write(&self) -> Option<File> {
        let lock = self.open_lock()?;
        lock.lock_shared().ok()?;
        Some(lock)
    }

    /// Looks at the blobs in `subfolders`, and at those with `top_names`. Gives the bytes freed.
    /// A file that cannot be removed now is met again the next time.
    pub fn remove_partial_files(&self, subfolders: &[&str], top_names: &[&str]) -> u64 {
        let mut partial = partial_files_in(&self.path, |name| top_names.contains(&name));
        for subfolder in subfolders {
            partial.extend(partial_files_in(&self.path.join(subfolder), is_digest));
        }
        if partial.is_empty() {
            return 0;
        }
        let lock = self.open_lock();
        let has_no_writer = lock.as_ref().is_some_and(|lock| lock.try_lock().is_ok());
        let mut freed = 0;
        for file in partial {
            let Ok(metadata) = file.metadata() else { continue };
            let age = metadata.modified().ok().and_then(|time| time.elapsed().ok());
            let is_abandoned = has_no_writer || age.is_some_and(|age| age > ABANDONED_AFTER);
            if is_abandoned && fs::remove_file(file.path()).is_ok() {
                freed += metadata.len();
            }
        }
        freed
    }

    fn open_lock(&self) -> Option<File> {
        File::options().read(true).write(true).create(true).truncate(false).open(self.path.join("write.lock")).ok()
    }
}

/// Whatever does not have one of our names is left alone.
fn partial_files_in(folder: &Path, is_blob_name: impl Fn(&str) -> bool) -> Vec<DirEntry> {
    let is_partial = |file: &DirEntry| {
        let file_name = file.file_name();
        let parts = file_name.to_str().and_then(|name| name.split_once('#'));
        parts.is_some_and(|(name, number)| is_blob_name(name) && number.parse::<u32>().is_ok())
    };
    let Ok(files) = fs::read_dir(folder) else { return Vec::new() };
    files.flatten().filter(is_partial).collect()
}

fn is_digest(name: &str) -> bool {
    format!("sha256:{name}").parse::<Digest>().is_ok()
}
