use std::time::Duration;

use shipdiff_model::{InvalidName, PackageId};

/// Why a release could not be had. No variant ever holds a credential.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    BadSpec(String),
    #[error("{0}")]
    Settings(String),
    #[error("{registry} has no package {}", package.name)]
    UnknownPackage {
        package: PackageId,
        /// The registries that were asked, each with the setting that chose it where that is known.
        registry: String,
        /// Whether the registry says so itself, and does not merely answer 404.
        is_unpublished: bool,
    },
    #[error("{} has no {} {wanted}{}", package.name, if package.is_range(wanted) { "installable version in the range" } else { "version or tag" }, listing("; the nearest are", near))]
    UnknownVersion { package: PackageId, wanted: String, near: Vec<String> },
    #[error("{} is quarantined: its index has withdrawn every file, as it does for suspected malware", package.name)]
    Quarantined { package: PackageId },
    #[error("{} {version} has no files that can be installed", package.name)]
    NoFiles { package: PackageId, version: String },
    #[error("{} {version} has no file {wanted}{}", package.name, listing("; its files are", files))]
    UnknownFile { package: PackageId, version: String, wanted: String, files: Vec<String> },
    #[error("{url} answered {status}: {}", if *sent_credentials { "it does not accept the credentials" } else { "it needs credentials" })]
    Denied { url: String, status: u16, sent_credentials: bool },
    #[error("{url} answered 429: too many requests")]
    RateLimited { url: String, retry_after: Option<Duration> },
    #[error("{url} answered {status}")]
    Status { url: String, status: u16, retry_after: Option<Duration> },
    #[error("{url} stalled and timed out after {seconds} s")]
    Stalled { url: String, seconds: u64 },
    #[error("the request to {url} failed: {cause}")]
    Network { url: String, cause: String },
    #[error("refused to contact {url}: {reason}")]
    Refused { url: String, reason: &'static str },
    #[error("the reply of {url} is over the limit of {limit}")]
    TooLarge { url: String, limit: shipdiff_archive::ByteSize },
    #[error("{file_name} cannot be read: {cause}")]
    Archive { file_name: String, cause: shipdiff_archive::Error },
    #[error("the reply of {url} cannot be read: {cause}")]
    BadReply { url: String, cause: String },
    #[error(
        "{file_name} fails its integrity check: the registry gives the checksum {expected}, but the download has {actual}"
    )]
    ChecksumMismatch { file_name: String, expected: String, actual: String },
}

impl From<InvalidName> for Error {
    fn from(error: InvalidName) -> Self {
        Self::BadSpec(error.to_string())
    }
}

fn listing(lead: &str, items: &[String]) -> String {
    if items.is_empty() { String::new() } else { format!("{lead} {}", items.join(", ")) }
}

impl Error {
    /// Whether asking again soon may go better.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::RateLimited { .. } | Self::Network { .. } | Self::Status { status: 408 | 420 | 500.., .. })
    }

    /// How long the registry asked to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::RateLimited { retry_after, .. } | Self::Status { retry_after, .. } => *retry_after,
            _ => None,
        }
    }

    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self, Self::Status { status: 404 | 410, .. })
    }
}
