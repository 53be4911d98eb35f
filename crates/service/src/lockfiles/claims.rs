//! Holds what an npm lockfile says of a package against the package's own archive. Installers link commands and run
//! scripts on the lockfile's word.

use std::collections::BTreeSet;

use serde_json::Value;
use shipdiff_archive::Snapshot;
use shipdiff_assess::findings::Severity;
use shipdiff_base::error::Result;
use shipdiff_lockfile::Claim;

use super::{files::LockedRelease, review::Review, reviews::LockReviews};
use crate::request::Choice;

/// What a release's archive says of itself.
pub(super) struct Shipped {
    pub manifest: Value,
    claims: BTreeSet<Claim>,
}

impl Shipped {
    fn of(name: &str, files: &Snapshot) -> Self {
        let text = files.file("package.json").and_then(|file| shipdiff_lockfile::decode(&file.contents).ok());
        let manifest: Value = text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        let mut claims = Claim::commands(manifest["name"].as_str().unwrap_or(name), &manifest["bin"]);
        if let Some(folder) = manifest["directories"]["bin"].as_str() {
            let prefix = format!("{}/", folder.trim_start_matches("./").trim_end_matches('/'));
            let paths = files.files().iter().map(|file| file.path.as_str());
            let commands: Value = paths.filter(|path| path.starts_with(&prefix) || prefix == "./").collect();
            claims.extend(Claim::commands(name, &commands));
        }
        if has_install_script(&manifest) || files.file("binding.gyp").is_some() {
            claims.insert(Claim::InstallScript);
        }
        if files.file("npm-shrinkwrap.json").is_some() {
            claims.insert(Claim::Shrinkwrap);
        }
        Self { manifest, claims }
    }
}

fn has_install_script(manifest: &Value) -> bool {
    let has_hook = shipdiff_model::npm::INSTALL_HOOKS.iter().any(|hook| manifest["scripts"][hook].is_string());
    has_hook || manifest["hasInstallScript"] == true
}

impl LockReviews {
    pub(super) async fn shipped(&self, LockedRelease { id, release, .. }: &LockedRelease<'_>) -> Result<Shipped> {
        let archive = self.archives.fetch(Choice::new(id, release, release.candidates(id, None)?[0]), &None).await?;
        Ok(Shipped::of(&id.name, &self.workers.outline(&archive).await?.snapshot))
    }

    pub(super) async fn check_claims(
        &self,
        new: &LockedRelease<'_>,
        claims: &[Claim],
        review: &mut Review,
    ) -> Result<()> {
        // npm copies this flag from the registry, and the rules report a registry that differs from the archive.
        let listed =
            new.release.manifest.as_deref().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let mut claims = claims.to_vec();
        claims.retain(|claim| *claim != Claim::InstallScript || !has_install_script(&listed));
        if claims.is_empty() {
            return Ok(());
        }
        let shipped = self.shipped(new).await?;
        for claim in claims.iter().filter(|claim| !shipped.claims.contains(claim)) {
            let message = format!("its entry has {claim}, which the package's own manifest does not");
            review.raise_mismatch(Severity::Medium, message, claim.fingerprint());
        }
        Ok(())
    }
}
