//! Verifies one attestation. What is wrong under any trust root is looked for first, so that an unknown log or
//! authority cannot cover it.

use serde::Deserialize;
use shipdiff_model::{ProvenanceCause as Cause, ProvenanceStatus};
use sigstore_verify::{
    CertificateError, Error, TimestampError, TransparencyLogError, VerificationPolicy,
    bundle::Error as BundleError,
    crypto::{CertificateInfo, parse_certificate_info, verify_signature},
    types::{ArtifactDigest, Bundle, DerCertificate, DsseEnvelope, HashAlgorithm, KindVersion, MediaType},
};

use super::{
    attestation::{ArchiveHashes, Attestation, decode},
    log_entry::Logged,
    root::TrustRoot,
};

/// For each of a bundle's certificates, log entries and timestamps, which all cost a check of a signature.
const MAX_PARTS: usize = 8;

/// Gives the signer's certificate.
pub(super) fn verify(
    attestation: &Attestation,
    archive: &ArchiveHashes,
    root: &TrustRoot,
) -> Result<CertificateInfo, Cause> {
    match check_parts(attestation) {
        Err(cause) if cause.status() == ProvenanceStatus::Failed => return Err(cause),
        _ if attestation.names(archive) == Some(false) => return Err(Cause::OtherArchive),
        other => other?,
    }
    let bundle = Bundle::from_json(&attestation.bundle.to_string()).map_err(|_| Cause::Malformed)?;
    // Anyone may sign. Who did is reported, and compared with the release before.
    let policy = VerificationPolicy::any_identity();
    let verified = root.verifier.verify(digest_of(archive)?, &bundle, &policy).map_err(|error| {
        tracing::debug!(%error, "an attestation is not verified");
        cause_of(&error)
    })?;
    verified.certificate().cloned().ok_or(Cause::Unsigned)
}

fn digest_of(archive: &ArchiveHashes) -> Result<ArtifactDigest, Cause> {
    let (algorithm, hash) = match &archive.sha512 {
        Some(hash) => (HashAlgorithm::Sha2512, hash),
        None => (HashAlgorithm::Sha2256, &archive.sha256),
    };
    let bytes = hex::decode(hash).map_err(|_| Cause::OtherArchive)?;
    ArtifactDigest::new(algorithm, bytes).map_err(|_| Cause::OtherArchive)
}

/// Whether the bundle is whole and agrees with itself.
fn check_parts(attestation: &Attestation) -> Result<(), Cause> {
    let Attestation { bundle, .. } = attestation;
    if attestation.material().is_null() {
        return Err(Cause::Unsigned);
    }
    MediaType::deserialize(&bundle["mediaType"]).map_err(|_| Cause::UnknownFormat)?;
    let entries = attestation.log_entries();
    let logged = entries.first().map(Logged::read).unwrap_or_default();
    check_signature(attestation, &logged)?;
    if entries.is_empty() {
        return Err(Cause::MissingLogEntry);
    }
    if [attestation.certificates(), entries, attestation.timestamps()].iter().any(|parts| parts.len() > MAX_PARTS) {
        return Err(Cause::TooMany);
    }
    for kind in entries.iter().map(|entry| &entry["kindVersion"]) {
        if KindVersion::deserialize(kind).is_err() {
            return Err(if kind["kind"].is_string() { Cause::UnknownFormat } else { Cause::BadLogEntry });
        }
    }
    Ok(())
}

fn check_signature(attestation: &Attestation, logged: &Logged) -> Result<(), Cause> {
    let certificate = read_certificate(attestation, logged)?;
    let payload = attestation.payload.as_ref().ok_or(Cause::ChangedPayload)?;
    let envelope = &attestation.bundle["dsseEnvelope"];
    let signature = decode(&envelope["signatures"][0]["sig"]).ok_or(Cause::ChangedSignature)?;
    let envelope = DsseEnvelope::deserialize(envelope).map_err(|_| Cause::Malformed)?;
    let scheme = certificate.key_algorithm.default_signing_scheme();
    if verify_signature(&certificate.public_key, &envelope.pae(), &envelope.signature.sig, scheme).is_ok() {
        return Ok(());
    }
    let is_signature_as_logged = logged.signature == Some(signature);
    Err(if is_signature_as_logged || logged.has_other_payload_than(payload) {
        Cause::ChangedPayload
    } else {
        Cause::ChangedSignature
    })
}

fn read_certificate(attestation: &Attestation, logged: &Logged) -> Result<CertificateInfo, Cause> {
    let Some(signer) = attestation.certificates().first() else {
        return Err(if logged.certificate.is_some() { Cause::BadCertificate } else { Cause::Unsigned });
    };
    let der = decode(&signer["rawBytes"]).ok_or(Cause::BadCertificate)?;
    if logged.certificate.as_ref().is_some_and(|logged| *logged != der) {
        return Err(Cause::BadCertificate);
    }
    // One that a log took may have a kind of key that is newer than this program.
    let unreadable = if logged.certificate.is_some() { Cause::UnknownFormat } else { Cause::BadCertificate };
    parse_certificate_info(&DerCertificate::new(der)).map_err(|_| unreadable)
}

fn cause_of(error: &Error) -> Cause {
    match error {
        Error::ArtifactMismatch { .. } => Cause::OtherArchive,
        Error::SignatureInvalid { .. } => Cause::ChangedSignature,
        // The certificate is the one that was logged. A new authority may bear an old one's name, so a signature that no
        // known key made says no more than an unknown issuer does.
        Error::Certificate(CertificateError::ChainInvalid(_) | CertificateError::NoValidAuthority { .. }) => {
            Cause::UnknownAuthority
        }
        // A known authority has signed the certificate with this in it, so what is lacking is the key of its log.
        Error::Certificate(CertificateError::Sct(_)) | Error::InvalidTrustRoot(_) => Cause::UnknownLog,
        Error::Certificate(_) => Cause::BadCertificate,
        Error::TransparencyLog(
            TransparencyLogError::UnknownLog { .. } | TransparencyLogError::LogKeyNotValidAt { .. },
        ) => Cause::UnknownLog,
        Error::TransparencyLog(TransparencyLogError::IntegratedTimeInFuture { .. }) => Cause::SignedInFuture,
        Error::Bundle(
            BundleError::MissingInclusionPromise(_)
            | BundleError::MissingInclusionProof(_)
            | BundleError::MissingSigningTimeEvidence,
        ) => Cause::MissingLogEntry,
        Error::TransparencyLog(_)
        | Error::Timestamp(TimestampError::NoVerifiedTimestamp(_))
        | Error::Bundle(
            BundleError::MissingCheckpoint
            | BundleError::LogIndexOutOfRange { .. }
            | BundleError::CheckpointRootMismatch,
        ) => Cause::BadLogEntry,
        // The library does not tell a forged timestamp from one by an authority that the root lacks.
        Error::Timestamp(_) => Cause::UnknownAuthority,
        Error::UnsupportedBundle(_)
        | Error::UnsupportedArtifact(_)
        | Error::Bundle(BundleError::UnsupportedMediaType(_) | BundleError::UnsupportedVerificationMaterial) => {
            Cause::UnknownFormat
        }
        _ => Cause::Malformed,
    }
}
