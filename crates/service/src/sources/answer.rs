//! What asking a forge comes to.

use std::time::Duration;

use serde::Serialize;
use shipdiff_base::error::{Error, ErrorKind};
use shipdiff_comparison::source_report::SourceOrigin;
use shipdiff_registry::{
    Digest,
    forge::{ForgeError, Repository},
};
/// How long a forge's answer is taken to hold, be it a gap.
pub const ANSWER_LIFETIME: Duration = Duration::from_secs(300);

pub const MAX_ANSWERS: u64 = 4096;

/// A repository at one revision, whose archive is in the store.
#[derive(Clone, Serialize)]
pub struct StoredCheckout {
    pub origin: SourceOrigin,
    pub digest: Digest,
    /// For downloading it again, with no more right to the token than the first time.
    #[serde(skip)]
    pub(super) repository: Repository,
}

/// Why there is no repository to compare with. Its words are shown to the user.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Gap {
    #[error("it names no repository")]
    NoRepository,
    #[error(transparent)]
    Forge(#[from] ForgeError),
    #[error("{repository} lacks {wanted}")]
    NoRevision { repository: String, wanted: String },
    /// The repository's files are broken, or past a limit.
    #[error("{0}")]
    Unreadable(Box<Error>),
}

impl Gap {
    /// For whoever asked for nothing but the comparison with the source.
    pub fn into_error(self) -> Error {
        let is_outage = matches!(&self, Self::Forge(error) if error.is_outage());
        let kind = if is_outage { ErrorKind::Registry } else { ErrorKind::NotFound };
        Error::new(kind, format!("it cannot be compared with its source: {self}"))
    }
}

/// A gap is part of a stored result's key by its words.
impl Serialize for Gap {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A gap is the forge's or the publisher's doing, and an error is ours.
pub enum Failure {
    Gap(Gap),
    Error(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<ForgeError> for Failure {
    fn from(error: ForgeError) -> Self {
        Self::Gap(error.into())
    }
}
