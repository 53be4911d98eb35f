//! Decodes provenance attestations. Decoding is not verifying: no signature is checked.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use shipdiff_archive::Ecosystem;

#[derive(Debug, Default)]
pub struct Attestation {
    pub repository: Option<String>,
    pub commit: Option<String>,
    pub workflow: Option<String>,
}

impl Attestation {
    pub(crate) fn decode(ecosystem: Ecosystem, body: &[u8]) -> Self {
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        match ecosystem {
            Ecosystem::Npm => {
                json["attestations"].as_array().and_then(|it| it.iter().find_map(Self::of_slsa)).unwrap_or_default()
            }
            Ecosystem::Pypi => {
                let publisher = &json["attestation_bundles"][0]["publisher"];
                Self::of(
                    &publisher["repository"],
                    &Value::Null,
                    publisher.get("workflow").unwrap_or(&publisher["workflow_filepath"]),
                )
            }
        }
    }

    fn of_slsa(attestation: &Value) -> Option<Self> {
        let payload = BASE64_STANDARD.decode(attestation["bundle"]["dsseEnvelope"]["payload"].as_str()?).ok()?;
        let statement: Value = serde_json::from_slice(&payload).ok()?;
        let kind = statement["predicateType"].as_str().or(attestation["predicateType"].as_str())?;
        if kind.ends_with("/provenance/v1") {
            let build = &statement["predicate"]["buildDefinition"];
            let workflow = &build["externalParameters"]["workflow"];
            return Some(Self::of(
                &workflow["repository"],
                &build["resolvedDependencies"][0]["digest"]["gitCommit"],
                &workflow["path"],
            ));
        }
        let source = &statement["predicate"]["invocation"]["configSource"];
        kind.ends_with("/provenance/v0.2")
            .then(|| Self::of(&source["uri"], &source["digest"]["sha1"], &source["entryPoint"]))
    }

    fn of(repository: &Value, commit: &Value, workflow: &Value) -> Self {
        let text = |value: &Value| value.as_str().map(|it| it.chars().take(300).collect::<String>());
        // The older form writes `git+https://host/path@refs/heads/main`.
        let bare = |uri: String| {
            uri.trim_start_matches("git+")
                .split("@refs/")
                .next()
                .unwrap_or_default()
                .trim_end_matches(".git")
                .to_owned()
        };
        Self { repository: text(repository).map(bare), commit: text(commit), workflow: text(workflow) }
    }
}
