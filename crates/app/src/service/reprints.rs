//! The readable form of one minified file of a release, made when it is first asked for.

use std::sync::Arc;

use bytes::Bytes;
use shipdiff_archive::{File, Mode, Snapshot};
use shipdiff_review::{Subject, ViewKind, syntax::Language};

use super::{
    Archive,
    budget::{Budget, release_memory},
    packs::{Admission, Packs, retry_if_damaged},
};
use crate::{
    blocking::off_thread,
    comparison::{ANALYSER_VERSION, Package, Pair, Side},
    error::Result,
    isolation::Workers,
    store::{BlobKey, Records},
};

/// Few people write a longer line.
const LONG_LINE: usize = 200;
/// Laying out a smaller file costs too little to be worth a closer guess.
const SMALL_BYTES: usize = 2000;
const DENSE_LINE: usize = 60;

pub struct Reprints {
    packs: Arc<Packs>,
    budget: Arc<Budget>,
}

impl Reprints {
    pub(super) fn new(packs: &Arc<Packs>, budget: &Arc<Budget>) -> Self {
        Self { packs: packs.clone(), budget: budget.clone() }
    }

    /// A quick guess that spares most files the work. The review has the last word.
    pub fn may_be_minified(path: &str, contents: &[u8]) -> bool {
        if !matches!(Language::of(path), Language::Script | Language::Css | Language::Json) {
            return false;
        }
        let limit = if contents.len() < SMALL_BYTES { DENSE_LINE } else { LONG_LINE };
        let lengths = contents.split(|byte| *byte == b'\n').map(<[u8]>::len);
        path.contains(".min.") || 4 * lengths.filter(|length| *length > limit).sum::<usize>() > contents.len()
    }

    /// `None` if the file is not minified after all, or cannot be parsed.
    pub async fn get(&self, archive: &Archive, path: &str, contents: &Bytes) -> Result<Option<Bytes>> {
        let key = BlobKey::derived(&("reprint", ANALYSER_VERSION, archive.file_name(), &archive.digest, path));
        let text = retry_if_damaged(|| async {
            let file = File::new(path, Mode::Regular, contents.clone());
            let work = save(self.packs.clone(), self.budget.clone(), key.clone(), archive.side(), file);
            let pack = self.packs.open_or_make(&key, Admission::Queued, work).await?;
            pack.read(0, |text| Some(Bytes::from(text))).await
        });
        Ok(Some(text.await?).filter(|text| !text.is_empty()))
    }
}

/// The file is reviewed as a package of its own, so that the rest of the release costs nothing.
async fn save(packs: Arc<Packs>, budget: Arc<Budget>, key: BlobKey, side: Side, file: File) -> Result<()> {
    let pair = Pair { from: Package::nothing(&side), to: Package::new(side, Snapshot::new(vec![file], Vec::new())) };
    let (footprint, pair) = off_thread(move || (pair.review_footprint(), pair)).await?;
    budget.check_fits(footprint)?;
    let _reservation = budget.comparisons.reserve(footprint).await;
    let saved = packs.save(&key, move || Workers::scope(|workers| Records::one(reprint(&pair, workers)))).await;
    release_memory(footprint).await?;
    saved
}

fn reprint(Pair { from, to }: &Pair, workers: &Workers) -> Bytes {
    let subject = Subject {
        ecosystem: to.side.ecosystem,
        name: &to.side.name,
        old: &from.snapshot,
        new: &to.snapshot,
        versions: ("", ""),
        default_hosts: &[],
    };
    let files = shipdiff_review::review(&subject, &shipdiff_diff::changes(subject.old, subject.new), workers);
    let view = files.iter().flat_map(|file| &file.views).find(|view| view.kind == ViewKind::Pretty);
    let section = view.and_then(|view| view.sections.iter().find(|section| section.title.is_empty()));
    section.map(|section| section.new.clone()).unwrap_or_default()
}
