//! What a caller asks for, and the archives that turn out to be meant.

use serde::Serialize;
use shipdiff_comparison::side::SOURCE_SUFFIX;
use shipdiff_registry::{Artifact, Digest, PackageId, Release, Wanted, choose_artifacts};

use crate::sources::answer::{Gap, StoredCheckout};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub package: PackageId,
    pub version: Wanted,
    /// A version is not an identity. This pins the archive.
    pub digest: Option<Digest>,
}

impl Target {
    pub fn new(package: PackageId, version: Wanted) -> Self {
        Self { package, version, digest: None }
    }

    pub fn is_range(&self) -> bool {
        match &self.version {
            Wanted::Version(text) => !self.is_source() && self.package.is_range(text),
            Wanted::Lowest(_) => true,
            _ => false,
        }
    }

    /// Says which `version` a range was taken to mean.
    pub fn explain_range(&self, version: &str) -> Option<String> {
        match &self.version {
            Wanted::Lowest(range) => Some(format!("{range} starts at {version}")),
            range if self.is_range() => Some(format!("{range} resolves to {version}")),
            _ => None,
        }
    }

    /// Whether it names one of a release's files, as `1.0__sdist` does.
    pub fn picks_a_file(&self) -> bool {
        matches!(&self.version, Wanted::Version(text) | Wanted::Tag(text) if self.package.split_pick(text).1.is_some())
    }

    /// Whether it means the other side's repository.
    pub fn is_source(&self) -> bool {
        matches!(&self.version, Wanted::Version(text) if text.ends_with(SOURCE_SUFFIX))
    }

    /// Whether it means `version` by naming it, rather than through a tag or `prev`, which can move.
    pub(super) fn names_exactly(&self, version: &str) -> bool {
        match &self.version {
            Wanted::Version(text) => self.package.split_pick(text).0 == version,
            other => *other == Wanted::Nothing,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    pub from: Target,
    pub to: Target,
}

/// The two sides of a comparison.
#[derive(Clone)]
pub struct Sides<T> {
    /// `None` for the empty package.
    pub from: Option<T>,
    pub to: T,
}

impl<T> Sides<T> {
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.from.iter().chain([&self.to])
    }
}

/// One archive of a release, not necessarily downloaded yet.
#[derive(Clone)]
pub struct Choice {
    pub package: PackageId,
    pub release: Release,
    pub artifact: Artifact,
    pub pin: Option<Digest>,
    /// Set only on a comparison's new side.
    pub source: Option<SourceUse>,
}

/// What is done with a release's repository.
#[derive(Clone, Serialize)]
pub enum SourceUse {
    /// It takes the place of the old side.
    Compare(StoredCheckout),
    /// What the release adds to the old side is checked against it. The error is why there is none.
    Check(Result<StoredCheckout, Gap>),
}

impl Choice {
    pub fn new(package: &PackageId, release: &Release, artifact: &Artifact) -> Self {
        Self { package: package.clone(), release: release.clone(), artifact: artifact.clone(), pin: None, source: None }
    }

    /// The file of an older release that is most like this one.
    pub fn counterpart_in(&self, old: &Release) -> Option<Self> {
        let old_files: Vec<_> = old.artifacts.iter().collect();
        let namesake = old.artifacts.iter().find(|file| file.file_name == self.artifact.file_name);
        let file = namesake.or_else(|| choose_artifacts(&self.package, &old_files, &[&self.artifact]).0)?;
        Some(Self::new(&self.package, old, file))
    }
}
