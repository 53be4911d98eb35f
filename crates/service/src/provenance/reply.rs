//! Judges a registry's reply of attestations.
//!
//! npm signs its own statement of publishing with a key that is in no Sigstore trust root. That statement can therefore
//! fail, as when its subject is another archive, but it cannot make a release verified.

use serde_json::Value;
use shipdiff_archive::Ecosystem;
use shipdiff_model::{CheckedProvenance, Provenance, ProvenanceCause as Cause, ProvenanceStatus};

use super::{
    attestation::{self, ArchiveHashes, Attestation},
    certificate,
    root::TrustRoot,
    verify,
};

/// A registry gives one or two.
const MAX_ATTESTATIONS: usize = 16;

/// What a reply says of itself, unverified.
pub fn claim(ecosystem: Ecosystem, reply: &str) -> Provenance {
    let claim = match ecosystem {
        Ecosystem::Npm => Provenance::from_npm_attestations(reply.as_bytes()),
        Ecosystem::Pypi => Provenance::from_pep740(reply.as_bytes()),
    };
    claim.unwrap_or_default()
}

/// Whether a reply is more than an error page or an empty list.
pub fn has_attestations(ecosystem: Ecosystem, reply: &str) -> bool {
    let json: Value = serde_json::from_str(reply).unwrap_or_default();
    !attestation::listed(ecosystem, &json).is_empty() || claim(ecosystem, reply) != Provenance::default()
}

/// One attestation that fails makes the whole fail, whatever stands beside it. Otherwise one that holds is enough.
pub fn check(ecosystem: Ecosystem, reply: &str, archive: &ArchiveHashes, root: &TrustRoot) -> CheckedProvenance {
    let not_verified = |cause| CheckedProvenance::not_verified(cause, claim(ecosystem, reply));
    let json: Value = serde_json::from_str(reply).unwrap_or_default();
    let listed = attestation::listed(ecosystem, &json);
    let (mut verified, mut doubt) = (Vec::new(), listed.is_empty().then_some(Cause::Unsigned));
    for entry in listed.iter().take(MAX_ATTESTATIONS) {
        let attestation = Attestation::new(ecosystem, entry);
        match verify::verify(&attestation, archive, root) {
            Err(cause) if cause.status() == ProvenanceStatus::Failed => return not_verified(cause),
            // Such as npm's own statement that it published the archive.
            _ if !attestation.is_about_the_build => {}
            Ok(certificate) => verified.push(certificate::provenance(&certificate)),
            Err(cause) => doubt = doubt.or(Some(cause)),
        }
    }
    if listed.len() > MAX_ATTESTATIONS {
        return not_verified(Cause::TooMany);
    }
    let agree =
        |a: &CheckedProvenance, b: &CheckedProvenance| a.builder() == b.builder() && a.repository_id == b.repository_id;
    match verified.split_first() {
        Some((first, others)) if others.iter().all(|other| agree(first, other)) => first.clone(),
        Some(_) => not_verified(Cause::Conflicting),
        None => not_verified(doubt.unwrap_or(Cause::NoBuildStatement)),
    }
}
