//! The files of one release.
//!
//! They are stored as a pack: the listing as JSON, then each file's bytes in turn.

use std::sync::Arc;

use bytes::Bytes;
use moka::sync::Cache;
use shipdiff_base::{
    blocking::off_thread,
    error::{Error, Result},
};
use shipdiff_comparison::{filter::PathFilter, pair::ANALYSER_VERSION};
use shipdiff_store::{blobs::BlobKey, pack::Pack};
use shipdiff_worker::job::{ListedFile, Task};

use crate::{
    archive::Archive,
    archives::Archives,
    budget::Budget,
    cache::sized_cache,
    comparisons::StoredComparison,
    packs::{Admission, Packs, Recipe, retry_if_damaged},
    request::{Sides, Target},
    resolve::Resolver,
};

/// About what one file of a listing takes in memory.
const LISTED_FILE_BYTES: usize = 128;

const FILES: Recipe = Recipe { admission: Admission::Queued, task: Task::Files };

pub struct Browsable {
    /// By path.
    pub files: Vec<ListedFile>,
    pack: Arc<Pack>,
}

impl Browsable {
    pub fn position(&self, path: &str) -> Option<usize> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()
    }

    fn size(self: &Arc<Self>) -> usize {
        LISTED_FILE_BYTES * self.files.len()
    }
}

pub struct Releases {
    resolver: Arc<Resolver>,
    archives: Arc<Archives>,
    packs: Arc<Packs>,
    cache: Cache<BlobKey, Arc<Browsable>>,
}

impl Releases {
    pub(super) fn new(resolver: &Arc<Resolver>, archives: &Arc<Archives>, packs: &Arc<Packs>, budget: &Budget) -> Self {
        Self {
            resolver: resolver.clone(),
            archives: archives.clone(),
            packs: packs.clone(),
            cache: sized_cache(budget.cache_bytes, Browsable::size).build(),
        }
    }

    pub async fn fetch(&self, target: &Target) -> Result<Archive> {
        let choice = self.resolver.resolve_one(target).await?;
        Ok(self.archives.fetch_queued(Sides { from: None, to: choice }, &None).await?.to)
    }

    pub async fn browse(&self, archive: &Archive) -> Result<Arc<Browsable>> {
        let ecosystem = archive.choice.package.ecosystem;
        let key = BlobKey::derived(&("files", ANALYSER_VERSION, ecosystem, archive.file_name(), &archive.digest));
        self.packs.touch(&key);
        if let Some(browsable) = self.cache.get(&key) {
            return Ok(browsable);
        }
        let browsable = Arc::new(retry_if_damaged(|| self.open(&key, archive)).await?);
        self.cache.insert(key, browsable.clone());
        Ok(browsable)
    }

    /// Narrows a comparison to `path`, which must match a file of one of its releases.
    pub async fn path_filter(&self, comparison: &StoredComparison, path: &str) -> Result<PathFilter> {
        let filter = PathFilter::new(&[path.to_owned()])?;
        // The lists of all files cost an unpacking, and a changed file needs none.
        if comparison.summary.files.iter().any(|file| filter.keeps(file)) {
            return Ok(filter);
        }
        let mut releases = Vec::new();
        for mut archive in comparison.sides.iter().cloned().collect::<Vec<_>>() {
            archive.choice.source = None;
            releases.push(self.browse(&archive).await?);
        }
        off_thread(move || {
            let paths: Vec<_> = releases.iter().flat_map(|release| &release.files).map(|file| &*file.path).collect();
            filter.check(&paths)?;
            Ok(filter)
        })
        .await?
    }

    pub async fn file(&self, archive: &Archive, path: &str) -> Result<Bytes> {
        retry_if_damaged(|| self.read_file(archive, path)).await
    }

    async fn open(&self, key: &BlobKey, archive: &Archive) -> Result<Browsable> {
        let pack = self.packs.derive(key, &Sides { from: None, to: archive.clone() }, FILES).await?;
        let files = pack.read(0, |json| serde_json::from_slice(&json).ok()).await?;
        Ok(Browsable { files, pack })
    }

    async fn read_file(&self, archive: &Archive, path: &str) -> Result<Bytes> {
        let browsable = self.browse(archive).await?;
        let Some(index) = browsable.position(path) else {
            return Err(Error::not_found(format!("{} has no file {path}", archive.file_name())));
        };
        let bytes = self.packs.read_for_client(&browsable.pack, index + 1).await;
        bytes.inspect_err(|_| self.cache.invalidate(&browsable.pack.key))
    }
}
