//! Reads the views of stored comparisons: one at a time for a page, or all at once for a search or a text.

use std::{borrow::Cow, sync::Arc};

use bytes::Bytes;
use moka::sync::Cache;
use rayon::prelude::*;
use shipdiff_base::{blocking::off_thread, error::Result, records::Records};
use shipdiff_registry::Digest;
use shipdiff_report::layout::BestViews;
use shipdiff_review::view::View;
use shipdiff_store::blobs::BlobKey;
use shipdiff_worker::job::decode_view;

use crate::{
    archive::Archive,
    budget::Budget,
    cache::sized_cache,
    comparisons::{Comparisons, StoredComparison, ViewIndex},
    request::Sides,
};

#[derive(PartialEq, Eq, Hash)]
struct ViewKey {
    comparison: BlobKey,
    index: ViewIndex,
}

pub struct Views {
    comparisons: Arc<Comparisons>,
    budget: Arc<Budget>,
    cache: Cache<ViewKey, Arc<View>>,
    /// Pages of hunks, ready to send, by a hash of what they were made from.
    hunk_pages: Cache<Digest, Bytes>,
}

impl Views {
    pub(super) fn new(comparisons: &Arc<Comparisons>, budget: &Arc<Budget>) -> Self {
        Self {
            comparisons: comparisons.clone(),
            budget: budget.clone(),
            cache: sized_cache(budget.cache_bytes, |view: &Arc<View>| size_in_memory(view)).build(),
            hunk_pages: sized_cache(budget.cache_bytes, Bytes::len).build(),
        }
    }

    pub async fn get(&self, stored: &Arc<StoredComparison>, index: ViewIndex) -> Result<Arc<View>> {
        let key = ViewKey { comparison: stored.pack.key.clone(), index };
        if let Some(view) = self.cache.get(&key) {
            return Ok(view);
        }
        let view = Arc::new(self.comparisons.read_or_remake(stored, |stored| self.read(stored, index)).await?);
        self.cache.insert(key, view.clone());
        Ok(view)
    }

    /// What `draw` makes of a view, which is kept under `id`. That must cover everything that `draw` depends on.
    pub async fn hunk_page(
        &self,
        id: &Digest,
        stored: &Arc<StoredComparison>,
        index: ViewIndex,
        draw: impl FnOnce(&StoredComparison, &View) -> Result<Bytes> + Send + 'static,
    ) -> Result<Bytes> {
        if let Some(page) = self.hunk_pages.get(id) {
            return Ok(page);
        }
        let view = self.get(stored, index).await?;
        let stored = stored.clone();
        let page = off_thread(move || draw(&stored, &view)).await??;
        self.hunk_pages.insert(id.clone(), page.clone());
        Ok(page)
    }

    /// What `search` finds in each file, in the best of its views where it finds anything. It is given the file's index.
    pub async fn scan<T: Send + 'static>(
        &self,
        stored: &Arc<StoredComparison>,
        search: impl Fn(usize, &View) -> Vec<T> + Send + Sync + 'static,
    ) -> Result<Vec<T>> {
        let load = |stored: Arc<StoredComparison>| async move {
            let reservation = self.budget.views.reserve(3 * stored.pack.size()).await;
            Ok((LoadedViews::load(stored).await?, reservation))
        };
        let (views, reservation) = self.comparisons.read_or_remake(stored, load).await?;
        off_thread(move || {
            // The search goes on if the client stops waiting, so the reservation must go with it.
            let _reservation = reservation;
            let files = 0..views.stored.summary.files.len();
            files.into_par_iter().flat_map_iter(|file| views.search_file(file, &search)).collect()
        })
        .await
    }

    /// For a command that prints one comparison at a time, and so needs no budget.
    pub async fn load_all(&self, sides: &Sides<Archive>) -> Result<LoadedViews> {
        let stored = self.comparisons.of_archives(sides).await?;
        self.comparisons.read_or_remake(&stored, LoadedViews::load).await
    }

    async fn read(&self, stored: Arc<StoredComparison>, index: ViewIndex) -> Result<View> {
        let record = stored.record_of(index);
        let _reservation = self.budget.views.reserve(2 * stored.pack.reading_size(record)).await;
        stored.pack.read(record, |record| decode_view(&record)).await
    }
}

fn size_in_memory(view: &View) -> usize {
    view.sections.iter().map(|section| section.old.len() + section.new.len() + 128 * section.edits.len() + 256).sum()
}

/// Every view of a comparison, still compressed. Each is decoded when it is asked for, and is not kept.
pub struct LoadedViews {
    pub stored: Arc<StoredComparison>,
    records: Records,
}

impl LoadedViews {
    pub async fn load(stored: Arc<StoredComparison>) -> Result<Self> {
        Ok(Self { records: stored.pack.load().await?, stored })
    }

    fn get(&self, index: ViewIndex) -> Option<View> {
        decode_view(&self.records.get(self.stored.record_of(index))?)
    }

    fn search_file<T>(&self, file: usize, search: impl Fn(usize, &View) -> Vec<T>) -> Vec<T> {
        for view in 0..self.stored.summary.files[file].views.len() {
            let Some(view) = self.get(ViewIndex { file, view }) else { continue };
            let found = search(file, &view);
            if !found.is_empty() {
                return found;
            }
        }
        Vec::new()
    }
}

impl BestViews for LoadedViews {
    fn best_view(&self, file: usize) -> Option<Cow<'_, View>> {
        self.get(ViewIndex::best(file)).map(Cow::Owned)
    }
}
