//! What a worker is asked for, and what it answers.

use std::borrow::Cow;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use shipdiff_archive::{Limits, Mode};
use shipdiff_base::{
    error::{Error, Result},
    records::Records,
};
use shipdiff_comparison::{assessed::Assessed, package::Package, pair::PackedPair, summary::Summary};
use shipdiff_report::layout::BestViews;
use shipdiff_review::view::View;

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub pair: PackedPair,
    pub limits: Limits,
    pub task: Task,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Task {
    /// Gives [`Records`].
    Store(Stored),
    /// Gives [`Assessed`].
    Assess,
    /// Gives [`Reviewed`], for the files that `paths` names.
    Review { paths: Vec<String>, ignores_blanks: bool, with_views: bool },
    /// Gives the new side as a [`Package`] whose files are empty, but for its manifest.
    Outline,
}

/// The results that are kept as packs.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Stored {
    /// The [`Summary`] as JSON, then every view of every file.
    Comparison,
    /// [`Assessed`], as JSON.
    Findings,
    /// The [`ListedFile`]s of the new side as JSON, then each file's bytes.
    Files,
    Patch,
    /// The readable form of the new side's one file, which is empty if it has none.
    Reprint,
}

#[derive(Serialize, Deserialize)]
pub struct ListedFile {
    pub path: String,
    pub mode: Mode,
    pub size: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Reviewed {
    pub summary: Summary,
    pub views: EncodedViews,
}

/// The best view of each file that a review prints. Each is decoded when it is asked for.
#[derive(Serialize, Deserialize)]
pub struct EncodedViews(pub(crate) Vec<Bytes>);

impl BestViews for EncodedViews {
    fn best_view(&self, file: usize) -> Option<Cow<'_, View>> {
        decode_view(self.0.get(file)?).map(Cow::Owned)
    }
}

pub(crate) fn encode_view(view: &View) -> Vec<u8> {
    // Writing plain data to memory cannot fail, and an empty record would be caught when it is read.
    postcard::to_stdvec(view).unwrap_or_default()
}

pub fn decode_view(record: &[u8]) -> Option<View> {
    postcard::from_bytes(record).ok()
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Records(Records),
    Assessed(Box<Assessed>),
    Reviewed(Box<Reviewed>),
    Outline(Box<Package>),
}

impl Answer {
    pub fn into_records(self) -> Result<Records> {
        let Self::Records(records) = self else { return Err(unasked()) };
        Ok(records)
    }

    pub fn into_assessed(self) -> Result<Assessed> {
        let Self::Assessed(assessed) = self else { return Err(unasked()) };
        Ok(*assessed)
    }

    pub fn into_reviewed(self) -> Result<Reviewed> {
        let Self::Reviewed(reviewed) = self else { return Err(unasked()) };
        Ok(*reviewed)
    }

    pub fn into_outline(self) -> Result<Package> {
        let Self::Outline(package) = self else { return Err(unasked()) };
        Ok(*package)
    }
}

fn unasked() -> Error {
    Error::internal("a worker's answer cannot be used", "it is not to the task that was set")
}
