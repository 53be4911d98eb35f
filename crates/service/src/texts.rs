//! A whole comparison as one text, which is stored as a pack of one record.
//!
//! The review and its Markdown are drawn from the stored comparison, so they cost no second analysis. The patch needs
//! the files' own bytes, and so reads the archives.

use std::{io, sync::Arc};

use bytes::Bytes;
use serde::Serialize;
use shipdiff_base::{
    blocking::off_thread,
    error::{Error, ErrorKind, Result},
    records::Records,
};
use shipdiff_comparison::{depth::Depth, summary::Summary};
use shipdiff_diff::Status;
use shipdiff_report::{layout::Layout, markdown, review, review_part::Narrowed};
use shipdiff_store::{blobs::BlobKey, pack::Pack};
use shipdiff_worker::job::Task;
use url::Url;

use crate::{
    budget::{Budget, release_memory},
    comparisons::{Comparisons, StoredComparison, ViewIndex},
    packs::{Admission, Packs, Recipe, retry_if_damaged},
    releases::Releases,
    views::LoadedViews,
};

/// A view is held as its record and decoded, and its text as it is written and compressed.
const MEMORY_PER_VIEW_BYTE: u64 = 4;
/// A changed line's place in the tables of its diff, and in its hunk.
const MEMORY_PER_CHANGED_LINE: u64 = 100;

const PATCH: Recipe = Recipe { admission: Admission::Queued, task: Task::Patch };

/// The names of the variants are part of stored keys.
#[derive(Clone, Copy, Serialize)]
pub enum Rendering {
    Patch,
    Review(Depth),
    Markdown(Depth),
}

/// Writes a text from a comparison's views. It is given the address that links lead to.
type Drawer = fn(&LoadedViews, Depth, Option<&Url>) -> io::Result<Vec<u8>>;

pub struct Review {
    pub text: Bytes,
    /// What the text is of, if that is only some of the files.
    pub narrowed: Option<Summary>,
}

pub struct Texts {
    comparisons: Arc<Comparisons>,
    releases: Arc<Releases>,
    packs: Arc<Packs>,
    budget: Arc<Budget>,
    public_url: Option<Url>,
}

impl Texts {
    pub(super) fn new(
        comparisons: &Arc<Comparisons>,
        releases: &Arc<Releases>,
        packs: &Arc<Packs>,
        budget: &Arc<Budget>,
        public_url: Option<Url>,
    ) -> Self {
        Self {
            comparisons: comparisons.clone(),
            releases: releases.clone(),
            packs: packs.clone(),
            budget: budget.clone(),
            public_url,
        }
    }

    pub async fn get(&self, stored: &Arc<StoredComparison>, rendering: Rendering) -> Result<Bytes> {
        let key = BlobKey::derived(&(rendering, stored.id(), &self.public_url));
        retry_if_damaged(|| async {
            let pack = self.open(&key, stored, rendering).await?;
            self.packs.read_for_client(&pack, 0).await
        })
        .await
    }

    /// The review as text, of every file or of those that `path` names. Only the whole one is stored.
    pub async fn review(&self, stored: &Arc<StoredComparison>, depth: Depth, path: Option<&str>) -> Result<Review> {
        let Some(path) = path else {
            let text = self.get(stored, Rendering::Review(depth)).await?;
            return Ok(Review { text, narrowed: None });
        };
        let filter = self.releases.path_filter(stored, path).await?;
        let load = |stored: Arc<StoredComparison>| async move {
            let reservation = self.budget.comparisons.reserve(drawing_footprint(&stored)).await;
            Ok((LoadedViews::load(stored).await?, reservation))
        };
        let (views, reservation) = self.comparisons.read_or_remake(stored, load).await?;
        off_thread(move || {
            // The drawing goes on if the client stops waiting, so the reservation must go with it.
            let _reservation = reservation;
            let (narrowed, mut text) = (Narrowed::new(&views.stored.summary, &views, &filter), Vec::new());
            review::write(&narrowed.summary, &narrowed, Layout::plain(depth), &mut text)
                .map_err(|error| Error::internal("the text cannot be written", error))?;
            Ok(Review { text: text.into(), narrowed: Some(narrowed.summary) })
        })
        .await?
    }

    async fn open(&self, key: &BlobKey, stored: &Arc<StoredComparison>, rendering: Rendering) -> Result<Arc<Pack>> {
        let (drawer, depth): (Drawer, _) = match rendering {
            Rendering::Patch => return self.packs.derive(key, &stored.sides, PATCH).await,
            Rendering::Review(depth) => (draw_review, depth),
            Rendering::Markdown(depth) => (draw_markdown, depth),
        };
        let open =
            |stored| self.packs.open_or_make(key, Admission::Queued, self.draw(key.clone(), stored, drawer, depth));
        self.comparisons.read_or_remake(stored, open).await
    }

    /// The work of drawing a text and storing it. It borrows nothing, because it goes on if its client leaves.
    fn draw(
        &self,
        key: BlobKey,
        stored: Arc<StoredComparison>,
        drawer: Drawer,
        depth: Depth,
    ) -> impl Future<Output = Result<()>> + use<> {
        let (packs, budget, public_url) = (self.packs.clone(), self.budget.clone(), self.public_url.clone());
        async move {
            let footprint = drawing_footprint(&stored);
            let _reservation = budget.comparisons.reserve(footprint).await;
            let views = LoadedViews::load(stored.clone()).await?;
            let saved = packs.save(&key, move || text_record(drawer(&views, depth, public_url.as_ref()))).await;
            release_memory(footprint).await?;
            match saved {
                Err(error) if error.kind == ErrorKind::Damaged => Err(stored.pack.discard().await),
                saved => saved,
            }
        }
    }
}

/// Estimates the memory that drawing takes at its peak. Folded and removed files are only named, so they add nothing.
fn drawing_footprint(stored: &StoredComparison) -> u64 {
    let mut bytes = stored.pack.size();
    for (index, file) in stored.summary.files.iter().enumerate() {
        if file.fold.is_none() && file.status != Status::Removed {
            bytes += MEMORY_PER_VIEW_BYTE * stored.pack.reading_size(stored.record_of(ViewIndex::best(index)));
            bytes += MEMORY_PER_CHANGED_LINE * (file.additions + file.deletions) as u64;
        }
    }
    bytes
}

fn draw_review(views: &LoadedViews, depth: Depth, _: Option<&Url>) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    review::write(&views.stored.summary, views, Layout::plain(depth), &mut text)?;
    Ok(text)
}

fn draw_markdown(views: &LoadedViews, depth: Depth, public_url: Option<&Url>) -> io::Result<Vec<u8>> {
    markdown::comparison(&views.stored.summary, views, Layout::plain(depth), public_url).map(String::into_bytes)
}

fn text_record(text: io::Result<Vec<u8>>) -> Result<Records> {
    match text {
        Ok(text) => Ok(Records::one(text)),
        // A stored view passed its CRC and still could not be decoded.
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            Err(Error::new(ErrorKind::Damaged, error.to_string()))
        }
        Err(error) => Err(Error::internal("the text cannot be written", error)),
    }
}
