use serde::{Deserialize, Serialize};
use std::{fmt, time::Duration};

use shipdiff_archive::Limit;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure as the user is told of it: its cause, and what to do about it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub hint: Option<String>,
    /// The name, version or file that was not found.
    pub wanted: Option<Box<str>>,
    /// Versions or files that the user may have meant.
    pub suggestions: Vec<String>,
    pub fault: Option<RegistryFault>,
}

/// What went wrong at a registry, for a page to say without addresses and statuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RegistryFault {
    UnknownPackage,
    Unreachable,
    Failed,
    BadReply,
    WrongChecksum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    BadRequest,
    Unauthorized,
    NotAdmin,
    Forbidden,
    NotFound,
    /// The index has the project, and withholds its files as unsafe. This is no reason to serve a stored copy.
    Quarantined,
    /// The client takes too long to send its request.
    TooSlow,
    /// The request's body is past its limit.
    TooLarge,
    /// The client is past its rate. With how long to wait.
    TooMany(Duration),
    /// An archive that is broken or past a limit.
    Unreadable,
    Registry,
    /// The registry refuses our credentials. Unlike an outage, this is no reason to serve a stored copy.
    RegistryDenied,
    /// The work goes on, and asking again will find it further along.
    NotReady,
    /// The registry has asked for a pause of this length.
    RegistryThrottled(Duration),
    /// Too much cold work is waiting or running already.
    QueueFull,
    /// The database or the blob store failed, or did not answer.
    StoreUnavailable,
    /// A worker could not start or finish, through no fault of the package.
    WorkerUnavailable,
    /// Something stored is missing or altered. It has been discarded, so that it will be made again.
    Damaged,
    Internal,
}

impl ErrorKind {
    /// Whether it says nothing about a package or its registry, so that the same work will succeed once the node is well.
    pub fn is_node_fault(self) -> bool {
        matches!(self, Self::StoreUnavailable | Self::WorkerUnavailable)
    }

    /// How long a client should wait before it asks again, where waiting can help.
    pub fn retry_after(self) -> Option<Duration> {
        match self {
            Self::TooMany(wait) | Self::RegistryThrottled(wait) => Some(wait),
            Self::QueueFull | Self::StoreUnavailable | Self::WorkerUnavailable => Some(Duration::from_secs(5)),
            Self::NotReady | Self::Damaged => Some(Duration::from_secs(2)),
            _ => None,
        }
    }
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None, wanted: None, suggestions: Vec::new(), fault: None }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::BadRequest, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub fn internal(what: &str, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Internal, format!("{what}: {cause}"))
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn archive(file_name: &str, cause: &shipdiff_archive::Error) -> Self {
        let error = Self::new(ErrorKind::Unreadable, format!("{file_name} cannot be read: {cause}"));
        match cause {
            shipdiff_archive::Error::OverLimit(Limit::Packed(_)) => error.raised_by("max-packed"),
            shipdiff_archive::Error::OverLimit(Limit::Unpacked(_)) => error.raised_by("max-unpacked"),
            shipdiff_archive::Error::OverLimit(Limit::Files(_)) => error.raised_by("max-files"),
            _ => error,
        }
    }

    pub fn raised_by(self, flag: &str) -> Self {
        self.with_hint(format!("raise it with --{flag} or SHIPDIFF_{}", flag.to_ascii_uppercase().replace('-', "_")))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl From<shipdiff_model::InvalidName> for Error {
    fn from(error: shipdiff_model::InvalidName) -> Self {
        Self::bad_request(error.to_string())
    }
}

impl From<shipdiff_registry::Error> for Error {
    fn from(error: shipdiff_registry::Error) -> Self {
        use shipdiff_registry::Error::*;
        let fault = match &error {
            UnknownPackage { .. } => Some(RegistryFault::UnknownPackage),
            Network { .. } | Stalled { .. } => Some(RegistryFault::Unreachable),
            Status { .. } => Some(RegistryFault::Failed),
            BadReply { .. } => Some(RegistryFault::BadReply),
            ChecksumMismatch { .. } => Some(RegistryFault::WrongChecksum),
            _ => None,
        };
        let as_kind = |kind| Self { fault, ..Self::new(kind, error.to_string()) };
        match &error {
            BadSpec(_) => as_kind(ErrorKind::BadRequest),
            Settings(_) => as_kind(ErrorKind::Registry),
            UnknownPackage { package, .. } => {
                Self { wanted: Some(package.name.as_str().into()), ..as_kind(ErrorKind::NotFound) }
            }
            Quarantined { .. } => as_kind(ErrorKind::Quarantined),
            NoFiles { .. } => as_kind(ErrorKind::NotFound),
            UnknownVersion { near, wanted, .. } => {
                Self { wanted: Some(wanted.as_str().into()), suggestions: near.clone(), ..as_kind(ErrorKind::NotFound) }
            }
            UnknownFile { version, files, wanted, .. } => Self {
                wanted: Some(wanted.as_str().into()),
                suggestions: files.iter().map(|it| format!("{version}__{it}")).collect(),
                ..as_kind(ErrorKind::NotFound)
            },
            Archive { file_name, cause } => Self::archive(file_name, cause),
            Denied { .. } => as_kind(ErrorKind::RegistryDenied)
                .with_hint("check the registry's token or password in .npmrc, in the index's address or in .netrc"),
            RateLimited { retry_after, .. } => {
                let wait = retry_after.unwrap_or(Duration::from_secs(30));
                as_kind(ErrorKind::RegistryThrottled(wait))
                    .with_hint(format!("try again in {} s", wait.as_secs().max(1)))
            }
            Stalled { .. } => as_kind(ErrorKind::Registry).raised_by("timeout"),
            TooLarge { .. } => as_kind(ErrorKind::Registry).raised_by("max-metadata"),
            Refused { .. } => as_kind(ErrorKind::Registry)
                .with_hint("if you trust it, add it to --allow-origins or SHIPDIFF_ALLOW_ORIGINS"),
            Status { .. } | Network { .. } | BadReply { .. } | ChecksumMismatch { .. } => as_kind(ErrorKind::Registry),
        }
    }
}
