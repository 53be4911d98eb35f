//! The readable form of one minified file of a release, made when it is first asked for.

use std::sync::Arc;

use bytes::Bytes;
use shipdiff_archive::{File, Mode, Snapshot};
use shipdiff_base::error::Result;
use shipdiff_comparison::{
    package::Packed,
    pair::{ANALYSER_VERSION, PackedPair},
};
use shipdiff_registry::PackageId;
use shipdiff_store::blobs::BlobKey;
use shipdiff_syntax::language::Language;
use shipdiff_worker::{job::Task, pool::Answered};

use crate::{
    archive::Archive,
    packs::{Admission, Packs, retry_if_damaged},
    workers::Workers,
};

/// Few people write a longer line.
const LONG_LINE: usize = 200;
/// Laying out a smaller file costs too little to be worth a closer guess.
const SMALL_BYTES: usize = 2000;
const DENSE_LINE: usize = 60;

pub struct Reprints {
    packs: Arc<Packs>,
    workers: Arc<Workers>,
}

impl Reprints {
    pub(super) fn new(packs: &Arc<Packs>, workers: &Arc<Workers>) -> Self {
        Self { packs: packs.clone(), workers: workers.clone() }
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
            let work =
                save(self.packs.clone(), self.workers.clone(), key.clone(), archive.choice.package.clone(), file);
            let pack = self.packs.open_or_make(&key, Admission::Queued, work).await?;
            pack.read(0, |text| Some(Bytes::from(text))).await
        });
        Ok(Some(text.await?).filter(|text| !text.is_empty()))
    }
}

/// The file is reviewed as a package of its own, so that the rest of the release costs nothing.
async fn save(packs: Arc<Packs>, workers: Arc<Workers>, key: BlobKey, package: PackageId, file: File) -> Result<()> {
    let (bytes, files) = (file.contents.len() as u64, Snapshot::new(vec![file], Vec::new()));
    let pair = PackedPair::alone(Packed::Files { name: package.name.clone(), ecosystem: package.ecosystem, files });
    let Answered { answer, reservation: _reservation } =
        workers.run(Task::Reprint, bytes, || async { Ok((pair.clone(), None)) }).await?;
    packs.save(&key, || Ok(answer.records)).await
}
