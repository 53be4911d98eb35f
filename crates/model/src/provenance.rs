//! Decodes provenance attestations. Decoding is not verifying: no signature is checked.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

const MAX_FIELD_CHARS: usize = 300;

/// Where a release says it was built. It is decoded from the registry's attestation, and no signature is verified.
/// Every field is null if the registry lists an attestation but does not serve it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Provenance {
    pub repository: Option<String>,
    pub commit: Option<String>,
    pub workflow: Option<String>,
}

/// Why a registry's reply gives no provenance.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProvenanceError {
    #[error("it is not valid JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("it does not say where the release was built")]
    Missing,
}

impl Provenance {
    /// Reads the first SLSA statement among an npm release's attestations.
    pub fn from_npm_attestations(body: &[u8]) -> Result<Self, ProvenanceError> {
        let json: Value = serde_json::from_slice(body)?;
        let attestations = json["attestations"].as_array().ok_or(ProvenanceError::Missing)?;
        attestations.iter().find_map(Self::from_slsa).ok_or(ProvenanceError::Missing)
    }

    /// Reads the publisher of a Python file's PEP 740 provenance, which names no commit.
    pub fn from_pep740(body: &[u8]) -> Result<Self, ProvenanceError> {
        let json: Value = serde_json::from_slice(body)?;
        let publisher = json["attestation_bundles"][0].get("publisher").ok_or(ProvenanceError::Missing)?;
        let workflow = publisher.get("workflow").unwrap_or(&publisher["workflow_filepath"]);
        Ok(Self { repository: repository(&publisher["repository"]), commit: None, workflow: field(workflow) })
    }

    fn from_slsa(attestation: &Value) -> Option<Self> {
        let payload = BASE64_STANDARD.decode(attestation["bundle"]["dsseEnvelope"]["payload"].as_str()?).ok()?;
        let statement: Value = serde_json::from_slice(&payload).ok()?;
        let kind = statement["predicateType"].as_str().or(attestation["predicateType"].as_str())?;
        if kind.ends_with("/provenance/v1") {
            let build = &statement["predicate"]["buildDefinition"];
            let workflow = &build["externalParameters"]["workflow"];
            Some(Self {
                repository: repository(&workflow["repository"]),
                commit: field(&build["resolvedDependencies"][0]["digest"]["gitCommit"]),
                workflow: field(&workflow["path"]),
            })
        } else if kind.ends_with("/provenance/v0.2") {
            let source = &statement["predicate"]["invocation"]["configSource"];
            Some(Self {
                repository: repository(&source["uri"]),
                commit: field(&source["digest"]["sha1"]),
                workflow: field(&source["entryPoint"]),
            })
        } else {
            None
        }
    }
}

fn field(value: &Value) -> Option<String> {
    Some(value.as_str()?.chars().take(MAX_FIELD_CHARS).collect())
}

/// The plain address of a repository. The older statements write `git+https://host/path.git@refs/heads/main`.
fn repository(value: &Value) -> Option<String> {
    let uri = field(value)?;
    let address = uri.split_once("@refs/").map_or(uri.as_str(), |(address, _)| address);
    Some(address.trim_start_matches("git+").trim_end_matches(".git").to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn npm(statements: &[Value]) -> Result<Provenance, ProvenanceError> {
        let attestation = |statement: &Value| {
            let payload = BASE64_STANDARD.encode(statement.to_string());
            json!({"bundle": {"dsseEnvelope": {"payload": payload}}})
        };
        let body = json!({"attestations": statements.iter().map(attestation).collect::<Vec<_>>()});
        Provenance::from_npm_attestations(body.to_string().as_bytes())
    }

    #[test]
    fn both_slsa_versions_give_the_same_provenance() {
        let publish = json!({"predicateType": "x/publish/v0.1"});
        let new = json!({"predicateType": "x/provenance/v1", "predicate": {"buildDefinition": {
            "externalParameters": {"workflow": {"repository": "https://example.com/r", "path": "ci.yml"}},
            "resolvedDependencies": [{"digest": {"gitCommit": "abc"}}],
        }}});
        let old = json!({"predicateType": "x/provenance/v0.2", "predicate": {"invocation": {"configSource": {
            "uri": "git+https://example.com/r.git@refs/heads/main", "digest": {"sha1": "abc"}, "entryPoint": "ci.yml",
        }}}});
        let expected = Provenance {
            repository: Some("https://example.com/r".into()),
            commit: Some("abc".into()),
            workflow: Some("ci.yml".into()),
        };
        assert_eq!(npm(&[publish.clone(), new]).unwrap(), expected);
        assert_eq!(npm(&[old]).unwrap(), expected);
        assert!(matches!(npm(&[publish]), Err(ProvenanceError::Missing)));
    }

    #[test]
    fn reads_a_python_publisher() {
        let body = br#"{"attestation_bundles": [{"publisher": {"repository": "o/r", "workflow_filepath": "ci.yml"}}]}"#;
        let expected = Provenance { repository: Some("o/r".into()), commit: None, workflow: Some("ci.yml".into()) };
        assert_eq!(Provenance::from_pep740(body).unwrap(), expected);
        assert!(matches!(Provenance::from_pep740(b"<html>"), Err(ProvenanceError::Json(_))));
    }
}
