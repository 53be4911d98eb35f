//! What is said of each shipped file.

use bytes::Bytes;
use serde::Deserialize;
use serde::Serialize;
use shipdiff_archive::Ecosystem;
use shipdiff_archive::File;
use shipdiff_archive::Snapshot;
use utoipa::ToSchema;
/// The release whose files are looked for.
#[derive(Clone, Copy)]
pub struct Shipped<'a> {
    pub ecosystem: Ecosystem,
    pub name: &'a str,
    pub version: &'a str,
    pub files: &'a Snapshot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SourceStatus {
    /// The repository has it, but for what packing changes.
    Same,
    /// The repository has another text for it, or for a source within its map.
    Differs,
    /// The repository has what it seems to be built from. That it follows from this is not shown.
    Built,
    Absent,
}

/// A shipped file, and what the repository has for it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SourceFile {
    pub path: String,
    pub status: SourceStatus,
    /// From the repository's root: the file itself, or one that it seems to be built from.
    pub source_path: Option<String>,
    /// What was allowed for, or why it has its status.
    pub note: Option<String>,
}

/// Why an ordinary release may have a file that is not as in its repository.
#[derive(Clone, Copy, PartialEq)]
pub enum Excuse {
    /// The build writes the version into it. It is shown, and is a finding only if it has an effect.
    VersionFile,
    /// It belongs to a submodule or a bundled dependency, whose own repository was not looked at.
    Foreign,
    /// It lies among built files, and may be a build of something that the repository has.
    AmongBuilds,
}

/// What is known so far of one shipped file.
pub struct Verdict {
    pub(super) status: SourceStatus,
    pub(super) source_path: Option<String>,
    pub(super) note: Option<String>,
    /// What the counterpart has, if that is not the shipped file itself.
    pub(super) original: Option<Bytes>,
    pub(super) excuse: Option<Excuse>,
}

impl Verdict {
    pub(super) fn new(status: SourceStatus, source: Option<&File>) -> Self {
        Self { status, source_path: source.map(|file| file.path.clone()), note: None, original: None, excuse: None }
    }

    pub(super) fn differs(source: &File, original: Bytes) -> Self {
        Self { original: Some(original), ..Self::new(SourceStatus::Differs, Some(source)) }
    }

    pub(super) fn built(source: Option<&File>, note: impl Into<String>) -> Self {
        Self::new(SourceStatus::Built, source).noting(note)
    }

    pub(super) fn noting(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }
}

shipdiff_analysis::display_as_serialized!(SourceStatus);
