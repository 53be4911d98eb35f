//! What a transparency log recorded of an envelope. A signature that does not hold cannot tell which part was
//! changed, and the record can. Nothing is accepted on its word.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use sha2::{Digest, Sha256};
use sigstore_verify::types::DerCertificate;

use super::attestation::decode;

#[derive(Default)]
pub(super) struct Logged {
    pub certificate: Option<Vec<u8>>,
    pub signature: Option<Vec<u8>>,
    payload_hash: Option<String>,
}

impl Logged {
    /// What cannot be read is left out.
    pub fn read(entry: &Value) -> Self {
        let body = decode(&entry["canonicalizedBody"]).unwrap_or_default();
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let spec = &body["spec"];
        match body["kind"].as_str() {
            Some("dsse") => Self {
                certificate: from_pem(&spec["signatures"][0]["verifier"]),
                signature: decode(&spec["signatures"][0]["signature"]),
                payload_hash: spec["payloadHash"]["value"].as_str().map(str::to_owned),
            },
            Some("intoto") => {
                let signature = &spec["content"]["envelope"]["signatures"][0];
                Self {
                    certificate: from_pem(&signature["publicKey"]),
                    // This kind encodes it twice.
                    signature: decode(&signature["sig"]).and_then(|text| BASE64_STANDARD.decode(text).ok()),
                    payload_hash: spec["content"]["payloadHash"]["value"].as_str().map(str::to_owned),
                }
            }
            Some("hashedrekord") => {
                let signature = &spec["hashedRekordV002"]["signature"];
                Self {
                    certificate: decode(&signature["verifier"]["x509Certificate"]["rawBytes"]),
                    signature: decode(&signature["content"]),
                    payload_hash: None,
                }
            }
            _ => Self::default(),
        }
    }

    pub fn has_other_payload_than(&self, payload: &[u8]) -> bool {
        self.payload_hash.as_ref().is_some_and(|hash| *hash != hex::encode(Sha256::digest(payload)))
    }
}

fn from_pem(base64: &Value) -> Option<Vec<u8>> {
    let pem = String::from_utf8(decode(base64)?).ok()?;
    DerCertificate::from_pem(&pem).ok().map(DerCertificate::into_bytes)
}
