//! One attestation of either registry as a Sigstore bundle. It is read leniently, so that a damaged part can be named.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use shipdiff_archive::Ecosystem;
use sigstore_verify::types::MediaType;

/// The archive's digests, in hex.
pub struct ArchiveHashes {
    pub sha256: String,
    /// What npm's subjects name. A PEP 740 subject always has a SHA-256.
    pub sha512: Option<String>,
}

pub(super) struct Attestation {
    pub bundle: Value,
    pub payload: Option<Vec<u8>>,
    /// Null if the payload is not JSON.
    statement: Value,
    pub is_about_the_build: bool,
}

/// The attestations in a registry's reply.
pub(super) fn listed(ecosystem: Ecosystem, reply: &Value) -> Vec<&Value> {
    match ecosystem {
        Ecosystem::Npm => items(&reply["attestations"]).iter().collect(),
        Ecosystem::Pypi => {
            items(&reply["attestation_bundles"]).iter().flat_map(|group| items(&group["attestations"])).collect()
        }
    }
}

impl Attestation {
    pub fn new(ecosystem: Ecosystem, entry: &Value) -> Self {
        let bundle = match ecosystem {
            Ecosystem::Npm => entry["bundle"].clone(),
            Ecosystem::Pypi => bundle_of_pep740(entry),
        };
        let payload = decode(&bundle["dsseEnvelope"]["payload"]);
        let statement: Value = payload.as_ref().and_then(|json| serde_json::from_slice(json).ok()).unwrap_or_default();
        let kind = statement["predicateType"].as_str().or(entry["predicateType"].as_str());
        // On PyPI the statement of publishing is signed by the workflow too.
        let is_about_the_build = ecosystem == Ecosystem::Pypi || kind.is_none_or(|kind| kind.contains("/provenance/"));
        Self { bundle, payload, statement, is_about_the_build }
    }

    pub fn material(&self) -> &Value {
        &self.bundle["verificationMaterial"]
    }

    /// The signer's comes first.
    pub fn certificates(&self) -> &[Value] {
        match self.material().get("certificate") {
            Some(certificate) => std::slice::from_ref(certificate),
            None => items(&self.material()["x509CertificateChain"]["certificates"]),
        }
    }

    pub fn log_entries(&self) -> &[Value] {
        items(&self.material()["tlogEntries"])
    }

    pub fn timestamps(&self) -> &[Value] {
        items(&self.material()["timestampVerificationData"]["rfc3161Timestamps"])
    }

    /// Whether a subject is this archive. `None` if no subject has a digest that can be compared.
    pub fn names(&self, archive: &ArchiveHashes) -> Option<bool> {
        let mut verdict = None;
        for subject in items(&self.statement["subject"]) {
            let matches = |algorithm: &str, own: Option<&str>| {
                Some(subject["digest"][algorithm].as_str()?.eq_ignore_ascii_case(own?))
            };
            let strongest = matches("sha512", archive.sha512.as_deref());
            verdict = verdict.max(strongest.or_else(|| matches("sha256", Some(&archive.sha256))));
        }
        verdict
    }
}

/// PEP 740 has the parts of a bundle under other names.
fn bundle_of_pep740(attestation: &Value) -> Value {
    let (material, envelope) = (&attestation["verification_material"], &attestation["envelope"]);
    let media_type = if attestation["version"] == 1 { MediaType::Bundle0_3.as_str() } else { "unknown" };
    json!({
        "mediaType": media_type,
        "verificationMaterial": {
            "certificate": {"rawBytes": material["certificate"]},
            "tlogEntries": material["transparency_entries"],
        },
        "dsseEnvelope": {
            "payload": envelope["statement"],
            "payloadType": "application/vnd.in-toto+json",
            "signatures": [{"sig": envelope["signature"]}],
        },
    })
}

pub(super) fn decode(base64: &Value) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(base64.as_str()?).ok()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
