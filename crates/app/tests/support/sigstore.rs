//! A certificate authority and a log of the tests' own, which attest archives as Sigstore does.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use sha2::{Digest, Sha256, Sha512};
use sigstore_verify::{crypto::KeyPair, types::DerCertificate};

/// 2024-01-01T00:01:00Z, within each certificate's time.
const SIGNED_AT: u64 = 1_704_067_260;
const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";
const SEQUENCE: u8 = 0x30;
const OCTETS: u8 = 0x04;
const OID: u8 = 0x06;
const UTF8: u8 = 0x0c;

pub struct Sigstore {
    authority: KeyPair,
    /// Serves for certificates and for signatures.
    log: KeyPair,
}

/// What a certificate says of a build.
#[derive(Clone, Copy)]
pub struct Build {
    pub repository: &'static str,
    pub repository_id: &'static str,
    pub owner_id: &'static str,
    pub workflow: &'static str,
    pub git_ref: &'static str,
    pub commit: &'static str,
}

impl Sigstore {
    pub fn new() -> Self {
        Self { authority: new_key(), log: new_key() }
    }

    pub fn trust_root(&self) -> Value {
        let since = json!({"start": "2020-01-01T00:00:00Z"});
        let log = json!({
            "baseUrl": "https://log.example.com",
            "hashAlgorithm": "SHA2_256",
            "publicKey": {"rawBytes": base64(public(&self.log)), "keyDetails": "PKIX_ECDSA_P256_SHA_256", "validFor": since},
            "logId": {"keyId": base64(self.log_id())},
        });
        let is_authority = extension(&[0x55, 0x1d, 0x13], &der(SEQUENCE, &[1, 1, 0xff]));
        let certificate = self.issue(&certificate_body("authority", &self.authority, &is_authority));
        json!({
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "tlogs": [log],
            "ctlogs": [log],
            "timestampAuthorities": [],
            "certificateAuthorities": [{
                "subject": {"commonName": "authority"},
                "uri": "https://authority.example.com",
                "certChain": {"certificates": [{"rawBytes": base64(certificate)}]},
                "validFor": since,
            }],
        })
    }

    /// One of npm's attestations. Its statement always claims `https://example.com/o/claimed`.
    pub fn attest(&self, archive: &[u8], build: Build) -> Value {
        let kind = "https://example.com/provenance/v1";
        let workflow = json!({"repository": "https://example.com/o/claimed", "path": "claimed.yml"});
        let payload = json!({
            "_type": "https://in-toto.io/Statement/v1",
            "subject": [{"name": "archive", "digest": {"sha512": hex::encode(Sha512::digest(archive))}}],
            "predicateType": kind,
            "predicate": {"buildDefinition": {"externalParameters": {"workflow": workflow}}},
        })
        .to_string();
        let key = new_key();
        let signed = format!("DSSEv1 {} {PAYLOAD_TYPE} {} {payload}", PAYLOAD_TYPE.len(), payload.len());
        let (signature, certificate) = (base64(sign(&key, signed.as_bytes())), self.certify(&key, build));
        json!({"predicateType": kind, "bundle": {
            "mediaType": "application/vnd.dev.sigstore.bundle+json;version=0.1",
            "verificationMaterial": {
                "x509CertificateChain": {"certificates": [{"rawBytes": base64(&certificate)}]},
                "tlogEntries": [self.log_entry(&payload, &signature, certificate)],
            },
            "dsseEnvelope": {"payload": base64(&payload), "payloadType": PAYLOAD_TYPE, "signatures": [{"sig": signature}]},
        }})
    }

    fn log_id(&self) -> Vec<u8> {
        Sha256::digest(public(&self.log)).to_vec()
    }

    fn log_entry(&self, payload: &str, signature: &str, certificate: Vec<u8>) -> Value {
        let hash = json!({"algorithm": "sha256", "value": hex::encode(Sha256::digest(payload))});
        let signatures =
            json!([{"signature": signature, "verifier": base64(DerCertificate::new(certificate).to_pem())}]);
        let spec = json!({"envelopeHash": hash, "payloadHash": hash, "signatures": signatures});
        let body = base64(json!({"apiVersion": "0.0.1", "kind": "dsse", "spec": spec}).to_string());
        let promise =
            json!({"body": body, "integratedTime": SIGNED_AT, "logID": hex::encode(self.log_id()), "logIndex": 1});
        json!({
            "logIndex": "1",
            "logId": {"keyId": base64(self.log_id())},
            "kindVersion": {"kind": "dsse", "version": "0.0.1"},
            "integratedTime": SIGNED_AT.to_string(),
            "inclusionPromise": {"signedEntryTimestamp": base64(sign(&self.log, promise.to_string().as_bytes()))},
            "canonicalizedBody": body,
        })
    }

    fn certify(&self, key: &KeyPair, build: Build) -> Vec<u8> {
        let Build { repository, repository_id, owner_id, workflow, git_ref, commit } = build;
        let config = format!("{repository}/{workflow}@{git_ref}");
        let code_signing = der(SEQUENCE, &der(OID, &[0x2b, 6, 1, 5, 5, 7, 3, 3]));
        let mut extensions = extension(&[0x55, 0x1d, 0x25], &code_signing);
        extensions.extend(extension(&[0x55, 0x1d, 0x11], &der(SEQUENCE, &der(0x86, config.as_bytes()))));
        // Fulcio's extensions are numbered under 1.3.6.1.4.1.57264.1.
        for (number, value) in
            [(12, repository), (13, commit), (14, git_ref), (15, repository_id), (17, owner_id), (18, &config)]
        {
            let oid = [0x2b, 6, 1, 4, 1, 0x83, 0xbf, 0x30, 1, number];
            extensions.extend(extension(&oid, &der(UTF8, value.as_bytes())));
        }
        let timestamps = self.certificate_timestamps(&certificate_body("signer", key, &extensions));
        extensions.extend(extension(&[0x2b, 6, 1, 4, 1, 0xd6, 0x79, 2, 4, 2], &der(OCTETS, &timestamps)));
        self.issue(&certificate_body("signer", key, &extensions))
    }

    /// The list of RFC 6962, with one timestamp.
    fn certificate_timestamps(&self, body: &[u8]) -> Vec<u8> {
        let sized = |bytes: &[u8]| [&(bytes.len() as u16).to_be_bytes(), bytes].concat();
        let (time, issuer) = ((SIGNED_AT * 1000).to_be_bytes(), Sha256::digest(public(&self.authority)));
        let signed = [&[0, 0][..], &time, &[0, 1], &issuer, &[0], &sized(body), &[0, 0]].concat();
        sized(&sized(&[&[0][..], &self.log_id(), &time, &[0, 0, 4, 3], &sized(&sign(&self.log, &signed))].concat()))
    }

    fn issue(&self, body: &[u8]) -> Vec<u8> {
        let signature = der(0x03, &[&[0][..], &sign(&self.authority, body)].concat());
        der(SEQUENCE, &[body, &ecdsa_with_sha256(), &signature].concat())
    }
}

fn certificate_body(subject: &str, key: &KeyPair, extensions: &[u8]) -> Vec<u8> {
    let name = |name: &str| {
        let common_name = [der(OID, &[0x55, 4, 3]), der(UTF8, name.as_bytes())].concat();
        der(SEQUENCE, &der(0x31, &der(SEQUENCE, &common_name)))
    };
    let fields = [
        // Version 3, and serial number 1.
        vec![0xa0, 3, 2, 1, 2, 2, 1, 1],
        ecdsa_with_sha256(),
        name("authority"),
        der(SEQUENCE, &[der(0x17, b"240101000000Z"), der(0x17, b"240101001000Z")].concat()),
        name(subject),
        public(key),
        der(0xa3, &der(SEQUENCE, extensions)),
    ];
    der(SEQUENCE, &fields.concat())
}

fn ecdsa_with_sha256() -> Vec<u8> {
    der(SEQUENCE, &der(OID, &[0x2a, 0x86, 0x48, 0xce, 0x3d, 4, 3, 2]))
}

fn extension(oid: &[u8], value: &[u8]) -> Vec<u8> {
    der(SEQUENCE, &[der(OID, oid), der(OCTETS, value)].concat())
}

fn der(tag: u8, contents: &[u8]) -> Vec<u8> {
    let head = match (contents.len() as u16).to_be_bytes() {
        [0, low @ ..0x80] => vec![tag, low],
        [0, low] => vec![tag, 0x81, low],
        [high, low] => vec![tag, 0x82, high, low],
    };
    [&head, contents].concat()
}

fn new_key() -> KeyPair {
    KeyPair::generate_ecdsa_p256().unwrap()
}

fn public(key: &KeyPair) -> Vec<u8> {
    key.public_key_der().unwrap().into_bytes()
}

fn sign(key: &KeyPair, data: &[u8]) -> Vec<u8> {
    key.sign(data).unwrap().into_bytes()
}

fn base64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}
