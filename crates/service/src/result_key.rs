//! Where the result of a job is stored.

use shipdiff_archive::Limits;
use shipdiff_comparison::pair::ANALYSER_VERSION;
use shipdiff_store::blobs::BlobKey;
use shipdiff_worker::job::Task;

use crate::{archive::Archive, request::Sides};

/// Differs whenever anything in the result could, or the archives could be refused.
pub fn result_key(task: &Task, sides: &Sides<Archive>, limits: Limits) -> BlobKey {
    let inputs = |archive: &Archive| (archive.side(), archive.listing(), archive.choice.source.clone());
    let (from, to) = (sides.from.as_ref().map(inputs), inputs(&sides.to));
    BlobKey::derived(&(task, ANALYSER_VERSION, env!("CARGO_PKG_VERSION"), from, to, limits))
}
