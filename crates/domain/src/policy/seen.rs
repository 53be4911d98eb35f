//! The digest by which a policy accepts exactly what was seen. Policies store it, so none of this may change.
//!
//! | What was seen | Digest |
//! |---|---|
//! | one archive | its hash, such as `sha512:…` |
//! | one commit | its id |
//! | a line that pins no bytes, or a file that was not understood | `input:` and a hash of that |
//! | several of those, or one with a patch or anything else that was raised besides | `all:` and a hash of them all |

use std::collections::BTreeSet;

use serde_json::Value;
use shipdiff_assess::findings::{Finding, Rule};
use shipdiff_model::{Checksum, Digest};
use shipdiff_registry::{Artifact, Release};

/// What installers take from a registry's copy of a manifest.
const INSTALLED_FIELDS: [&str; 5] = ["scripts", "bin", "dependencies", "optionalDependencies", "peerDependencies"];

#[derive(Clone, Default)]
pub struct Seen {
    /// The hashes of the archives, or what stands for them.
    pub files: BTreeSet<String>,
    /// What else decides what is installed, or was raised and does not follow from the archives.
    pub besides: BTreeSet<String>,
}

impl Seen {
    pub fn digest(&self) -> String {
        match (self.files.first(), self.files.len() + self.besides.len()) {
            (Some(only), 1) => only.clone(),
            _ => {
                let parts: Vec<_> = self.files.iter().chain(&self.besides).collect();
                format!("all:{}", Digest::of(serde_json::json!(parts).to_string().as_bytes()).hex())
            }
        }
    }

    /// What was raised of a registry's own word on a release, which it can change while the bytes stay.
    pub fn registry_claims(findings: &[Finding], release: &Release) -> BTreeSet<String> {
        let is_raised = |rule| findings.iter().any(|finding| finding.rule == rule);
        let mut claims = BTreeSet::from_iter(is_raised(Rule::Withdrawn).then(|| "withdrawn".to_owned()));
        if is_raised(Rule::ManifestMismatch) {
            let listed: Value =
                serde_json::from_str(release.manifest.as_deref().unwrap_or_default()).unwrap_or_default();
            claims.extend(INSTALLED_FIELDS.map(|field| format!("listed {field} {}", listed[field])));
        }
        claims
    }

    /// What stands for a registry's file: the hash that its download is held to, or else that of the download itself.
    pub fn file(artifact: &Artifact, downloaded: Option<&Digest>) -> String {
        match (artifact.checksums.iter().max().filter(|hash| hash.is_well_formed()), downloaded) {
            (Some(listed), _) if listed.is_strong() => listed.to_string(),
            (_, Some(digest)) => digest.to_string(),
            (Some(listed), None) => listed.to_string(),
            (None, None) => format!("input:{}", Digest::of(artifact.file_name.as_bytes()).hex()),
        }
    }
}

pub(super) fn is_digest(text: &str) -> bool {
    let is_hex = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    match text.split_once(':') {
        Some(("all" | "input", hex)) => hex.len() == 64 && is_hex(hex),
        Some(_) => Checksum::from_prefixed(text).is_some_and(|hash| hash.is_well_formed()),
        None => matches!(text.len(), 40 | 64) && is_hex(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_digests_keep_their_meaning() {
        let mut seen = Seen { files: BTreeSet::from(["sha256:ab".into()]), besides: BTreeSet::new() };
        assert_eq!(seen.digest(), "sha256:ab");
        seen.besides.insert("alias b".into());
        assert_eq!(seen.digest(), "all:83f7b957a8b433e338734ef26724848bce1a95d0e35c9b9eb936abdc78a5f137");
    }
}
