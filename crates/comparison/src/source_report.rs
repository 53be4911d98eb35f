//! How a release compares with its repository, as the API gives it.

use serde::{Deserialize, Serialize};
use shipdiff_assess::source::SourceFile;
use utoipa::ToSchema;
/// A repository at one revision.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct SourceOrigin {
    /// Its address without credentials, or the path of a local clone.
    pub repository: String,
    /// The commit or tag that was asked for.
    pub revision: String,
    /// What that turned out to be, if the archive says so.
    pub commit: Option<String>,
    pub basis: Basis,
    /// Present if the commit is only claimed, and the forge did not tell whether it is the repository's own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_be_of_a_fork: bool,
}

/// Why this revision is taken for the release's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = SourceBasis)]
pub enum Basis {
    /// Verified provenance names it.
    Attested,
    /// The publisher names it, as `gitHead` or in provenance that is not verified.
    Claimed,
    /// A tag has the version in its name.
    Tag,
    /// The user named it.
    Given,
}

/// How the new release compares with its repository.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct SourceReport {
    /// Null if there is a gap.
    pub origin: Option<SourceOrigin>,
    /// Why nothing was compared. A gap is not a finding.
    pub gap: Option<String>,
    /// The package's folder in the repository, which is empty for the root.
    pub folder: String,
    pub counts: SourceCounts,
    /// By path. A comparison of two releases lists only the files that changed, and an update or an event lists none.
    pub files: Vec<SourceFile>,
    /// What the comparison does not show, in words.
    pub not_shown: Vec<String>,
}

/// Of all the release's files.
#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
pub struct SourceCounts {
    pub same: usize,
    pub differs: usize,
    pub built: usize,
    pub absent: usize,
}

impl SourceReport {
    /// `https://example.com/o/r at v1.0 (0123456789ab), in packages/a/`, unless there is a gap.
    pub fn place(&self) -> Option<String> {
        let SourceOrigin { repository, revision, commit, basis, .. } = self.origin.as_ref()?;
        let mut place = format!("{repository} at {revision}");
        if *basis == Basis::Attested {
            place += " (attested)";
        } else if let Some(commit) = commit.as_ref().filter(|commit| *commit != revision) {
            place += &format!(" ({})", commit.get(..12).unwrap_or(commit));
        }
        if !self.folder.is_empty() {
            place += &format!(", in {}", self.folder);
        }
        Some(place)
    }

    /// What came of it, in one line.
    pub fn headline(&self) -> String {
        match self.place() {
            Some(place) => format!("Compared with {place}: {}.", self.counts),
            None => format!("Not compared with its source: {}.", self.gap.as_deref().unwrap_or_default()),
        }
    }

    pub fn without_files(&self) -> Self {
        Self { files: Vec::new(), ..self.clone() }
    }
}

impl std::fmt::Display for SourceCounts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { same, differs, built, absent } = self;
        write!(f, "{same} same, {differs} differing, {built} built, {absent} absent")
    }
}
