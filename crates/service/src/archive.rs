//! One downloaded archive of a release.

use crate::request::Choice;
use shipdiff_comparison::package::Listing;
use shipdiff_comparison::side::Side;
use shipdiff_model::CheckedProvenance;
use shipdiff_model::ProvenanceStatus;
use shipdiff_registry::Digest;
use url::Url;
/// An archive that has been downloaded.
#[derive(Clone)]
pub struct Archive {
    pub choice: Choice,
    pub digest: Digest,
    pub provenance: Option<CheckedProvenance>,
}

impl Archive {
    pub fn file_name(&self) -> &str {
        &self.choice.artifact.file_name
    }

    /// `None` if the registry lists no attestation. Its repository and commit are proven only if it is verified.
    pub fn provenance(&self) -> Option<&CheckedProvenance> {
        self.provenance.as_ref()
    }

    /// Whether the registry lists an attestation for it, and has not served that.
    pub fn awaits_attestation(&self) -> bool {
        self.provenance().is_some_and(|provenance| provenance.status == ProvenanceStatus::Unknown)
    }

    pub fn has_attestation(&self) -> bool {
        self.provenance.is_some() && !self.awaits_attestation()
    }

    pub fn listing(&self) -> Listing {
        let host = Url::parse(&self.choice.artifact.url).ok().map(|url| url.authority().to_owned());
        let release = &self.choice.release;
        Listing {
            manifest: release.manifest.clone(),
            registry_hosts: host.into_iter().collect(),
            publishing: release.publishing.clone(),
        }
    }

    pub fn side(&self) -> Side {
        let Choice { package, release, artifact, .. } = &self.choice;
        let others = release.artifacts.iter().filter(|other| other.file_name != artifact.file_name);
        Side {
            artifact: Some(artifact.file_name.clone()),
            digest: Some(self.digest.clone()),
            pick: artifact.pick.clone(),
            unexamined_artifacts: others.map(|other| other.file_name.clone()).collect(),
            verified: !artifact.checksums.is_empty(),
            published: artifact.published.clone().or_else(|| release.published.clone()),
            publisher: release.publisher.clone(),
            provenance: self.provenance.clone(),
            deprecated: release.deprecated.clone(),
            yanked: artifact.yanked.is_some(),
            yanked_reason: artifact.yanked.clone().filter(|reason| !reason.is_empty()),
            ..Side::new(package.ecosystem, &package.name, &release.version)
        }
    }
}
