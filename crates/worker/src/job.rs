//! What a worker is asked for, and what it answers.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use shipdiff_archive::{Limits, Mode};
use shipdiff_base::records::Records;
use shipdiff_comparison::{package::Package, pair::PackedPair, summary::Summary};
use shipdiff_report::layout::BestViews;
use shipdiff_review::view::View;
use shipdiff_usage::Route;

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub pair: PackedPair,
    pub limits: Limits,
    pub task: Task,
    /// What earlier jobs have found in the two releases. `None` if there is nowhere to keep what this one finds.
    pub notes: Option<PairNotes>,
}

/// The [`Notes`](shipdiff_analysis::notes::Notes) of each side's release, which only a worker reads.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PairNotes {
    pub from: Option<Records>,
    pub to: Option<Records>,
}

/// Each gives records, which can be kept as a pack. A task is part of that pack's key.
#[derive(Clone, Serialize, Deserialize)]
pub enum Task {
    /// The [`Summary`] as JSON, then every view of every file.
    Comparison,
    /// As a comparison, for one report on the files that `paths` names. The record of a view that it will not print is empty.
    Review {
        paths: Vec<String>,
        ignores_blanks: bool,
        printed: Printed,
    },
    /// [`Assessed`](shipdiff_comparison::assessed::Assessed), as JSON.
    Findings,
    /// The [`ListedFile`]s of the new side as JSON, then each file's bytes.
    Files,
    Patch,
    /// The [`Step`](shipdiff_comparison::step::Step) of a history, as JSON.
    Step,
    /// The [`Touch`](shipdiff_comparison::probe::Touch), as JSON.
    Probe(shipdiff_comparison::probe::Probe),
    /// The [`ApiReport`](shipdiff_comparison::api::ApiReport) on these names, or on all, as JSON.
    Api {
        names: Vec<String>,
    },
    /// Where the new side defines the name, as JSON.
    Definition {
        name: String,
    },
    /// The new side's release notes on the versions after this one, as JSON.
    Notes {
        after: String,
    },
    /// The [`Usage`](shipdiff_usage::Usage) of the project whose files the new side is, as JSON. It is never stored.
    Usage,
    /// What becomes of a project's routes, as JSON. It is never stored.
    Impact {
        routes: Vec<Route>,
        is_removed: bool,
    },
    /// The readable form of the new side's one file, which is empty if it has none.
    Reprint,
    /// The new side as a [`Package`] whose files are empty, but for its manifest.
    Outline,
}

impl Task {
    /// Whether it analyses the releases, and so has a use for their notes.
    pub fn analyses(&self) -> bool {
        matches!(self, Self::Comparison | Self::Review { .. } | Self::Findings | Self::Step)
    }
}

/// How much of a comparison a report prints.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Printed {
    /// How many files are in each group, and the code if it is a few lines.
    Brief,
    Summary,
    BestViews,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub records: Records,
    /// Those of each release of which the job has learned something.
    pub notes: PairNotes,
}

#[derive(Serialize, Deserialize)]
pub struct ListedFile {
    pub path: String,
    pub mode: Mode,
    pub size: u64,
}

/// The records of a comparison or a review, with the summary read.
pub struct Reviewed {
    pub summary: Summary,
    pub views: EncodedViews,
}

impl Reviewed {
    pub fn decode(records: Records) -> Option<Self> {
        let summary = records.parse()?;
        Some(Self { views: EncodedViews { best_records: best_records(&summary), records }, summary })
    }
}

/// Each is decoded when it is asked for.
pub struct EncodedViews {
    records: Records,
    best_records: Vec<usize>,
}

impl BestViews for EncodedViews {
    fn best_view(&self, file: usize) -> Option<Cow<'_, View>> {
        decode_view(&self.records.get(*self.best_records.get(file)?)?).map(Cow::Owned)
    }
}

/// For each file, the record of its best view. Its other views follow that.
pub fn best_records(summary: &Summary) -> Vec<usize> {
    let (mut records, mut next) = (Vec::with_capacity(summary.files.len()), 1);
    for file in &summary.files {
        records.push(next);
        next += file.views.len();
    }
    records
}

pub(crate) fn encode_view(view: &View) -> Vec<u8> {
    // Writing plain data to memory cannot fail, and an empty record would be caught when it is read.
    postcard::to_stdvec(view).unwrap_or_default()
}

pub fn decode_view(record: &[u8]) -> Option<View> {
    postcard::from_bytes(record).ok()
}

pub(crate) fn encode_outline(outline: &Package) -> Records {
    Records::one(rmp_serde::to_vec_named(outline).unwrap_or_default())
}

pub fn decode_outline(records: &Records) -> Option<Package> {
    rmp_serde::from_slice(&records.get(0)?).ok()
}
