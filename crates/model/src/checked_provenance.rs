//! What came of verifying an archive's attestations.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Provenance;

/// Where an archive was built, and how far that is proven.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
#[schema(as = Provenance)]
#[non_exhaustive]
pub struct CheckedProvenance {
    pub status: ProvenanceStatus,
    /// Why it is not verified, for programs.
    pub cause: Option<ProvenanceCause>,
    /// Why it is not verified, in words.
    pub reason: Option<String>,
    /// If the status is `verified`, this, the commit and the workflow are the certificate's. If it is `unverifiable` they
    /// are only claims. Otherwise they are null.
    pub repository: Option<String>,
    pub commit: Option<String>,
    pub workflow: Option<String>,
    /// Whom the certificate was issued to, if it is verified and names no repository.
    pub signer: Option<String>,
    /// The forge's id of the repository, which outlasts a change of name. Only a verified certificate gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository_id: Option<String>,
    /// The same for the repository's owner.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner_id: Option<String>,
}

/// `verified` means that the signature, the certificate and the log entry hold, and that the subject is this archive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ProvenanceStatus {
    // From the worst to the best.
    Failed,
    Unverifiable,
    #[default]
    Unknown,
    Verified,
}

/// Why provenance is not verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ProvenanceCause {
    OtherArchive,
    ChangedPayload,
    ChangedSignature,
    BadCertificate,
    MissingLogEntry,
    BadLogEntry,
    Malformed,
    UnknownLog,
    UnknownAuthority,
    UnknownFormat,
    SignedInFuture,
    OnlyDecoded,
    Unsigned,
    Conflicting,
    TooMany,
    NotServed,
    NoBuildStatement,
}

impl CheckedProvenance {
    /// `origin` must come from the certificate.
    pub fn verified(origin: Provenance, signer: Option<String>) -> Self {
        let Provenance { repository, commit, workflow } = origin;
        Self { status: ProvenanceStatus::Verified, repository, commit, workflow, signer, ..Self::default() }
    }

    /// What a failed attestation claims is dropped, since it may be about another package.
    pub fn not_verified(cause: ProvenanceCause, claim: Provenance) -> Self {
        let status = cause.status();
        let Provenance { repository, commit, workflow } =
            if status == ProvenanceStatus::Unverifiable { claim } else { Provenance::default() };
        let reason = Some(cause.reason().to_owned());
        Self { status, cause: Some(cause), reason, repository, commit, workflow, ..Self::default() }
    }

    pub fn is_verified(&self) -> bool {
        self.status == ProvenanceStatus::Verified
    }

    /// The repository, or else the signer.
    pub fn builder(&self) -> Option<&str> {
        self.repository.as_deref().or(self.signer.as_deref())
    }

    /// The status in two words.
    pub fn label(&self) -> &'static str {
        match self.status {
            ProvenanceStatus::Failed => "provenance failed",
            ProvenanceStatus::Unverifiable => "provenance unverifiable",
            ProvenanceStatus::Unknown => "provenance unknown",
            ProvenanceStatus::Verified => "provenance verified",
        }
    }

    /// `from REPOSITORY COMMIT WORKFLOW (provenance verified)`, or as much of that as is known.
    pub fn describe(&self) -> String {
        let status = match &self.reason {
            Some(reason) => format!("({}: {reason})", self.label()),
            None => format!("({})", self.label()),
        };
        let parts = [self.builder(), self.commit.as_deref(), self.workflow.as_deref()];
        let origin = parts.into_iter().flatten().collect::<Vec<_>>().join(" ");
        match (origin.is_empty(), self.is_verified()) {
            (true, _) => status,
            (false, true) => format!("from {origin} {status}"),
            (false, false) => format!("with a claim to be from {origin} {status}"),
        }
    }
}

impl ProvenanceCause {
    pub fn status(self) -> ProvenanceStatus {
        use ProvenanceCause::*;
        match self {
            OtherArchive | ChangedPayload | ChangedSignature | BadCertificate | MissingLogEntry | BadLogEntry
            | Malformed => ProvenanceStatus::Failed,
            UnknownLog | UnknownAuthority | UnknownFormat | SignedInFuture | OnlyDecoded | Unsigned | Conflicting
            | TooMany => ProvenanceStatus::Unverifiable,
            NotServed | NoBuildStatement => ProvenanceStatus::Unknown,
        }
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::OtherArchive => "the attestation's subject is another archive, with another digest",
            Self::ChangedPayload => "the attestation's payload was changed after it was signed",
            Self::ChangedSignature => "the attestation's signature was changed, or is not valid",
            Self::BadCertificate => "the attestation's certificate was changed, or is not valid",
            Self::MissingLogEntry => "the attestation's transparency log entry is missing",
            Self::BadLogEntry => "the attestation's transparency log entry does not hold",
            Self::Malformed => "the attestation is malformed",
            Self::UnknownLog => "the trust root does not know the attestation's log, and may be too old",
            Self::UnknownAuthority => "the trust root does not know the attestation's authority, and may be too old",
            Self::UnknownFormat => "this shipdiff does not know the attestation's version or kind, and may be too old",
            Self::SignedInFuture => "the attestation is dated later than this machine's clock",
            Self::OnlyDecoded => "only a decoded copy of the attestation was kept, and the registry does not serve it",
            Self::Unsigned => "the attestation is not signed with a certificate",
            Self::Conflicting => "the attestations name different repositories",
            Self::TooMany => "there are more attestations, certificates or log entries than shipdiff checks",
            Self::NotServed => "the registry lists an attestation but does not serve it",
            Self::NoBuildStatement => "no attestation says where the archive was built",
        }
    }
}
