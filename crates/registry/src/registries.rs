use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use bytes::Bytes;
use shipdiff_archive::{ByteSize, Ecosystem, Limit};
use url::Url;

use crate::{
    Ambient, Artifact, Attestation, Checksum, Edition, Error, Package, PackageId, Settings,
    advisories::Visibility,
    feed::Feed,
    http::{Client, Progress, Request, off_thread},
    namesakes::Namesakes,
    npm, pypi,
};

/// The registries of every ecosystem. Each is configured when it is first needed, so a fault in one's settings
/// leaves the others working.
pub struct Registries {
    settings: Settings,
    configured: [OnceLock<Result<Registry, Error>>; Ecosystem::ALL.len()],
    /// By its folder, what a project's own settings would say. No request is made by them.
    unheeded: Mutex<HashMap<PathBuf, Registries>>,
}

/// The Python indexes that a lockfile gives for a package.
#[derive(Clone, Copy)]
pub struct LockedIndex<'a> {
    /// Separated by blanks.
    pub addresses: &'a str,
    /// Whether the installer asks them because the lockfile says so.
    pub is_setting: bool,
}

enum Registry {
    Npm(npm::Registry),
    Pypi(pypi::Index),
}

impl Registries {
    pub fn new(settings: Settings) -> Self {
        Self { settings, configured: Default::default(), unheeded: Mutex::default() }
    }

    fn registry(&self, ecosystem: Ecosystem) -> Result<&Registry, Error> {
        let configure = || match ecosystem {
            Ecosystem::Npm => npm::Registry::new(&self.settings).map(Registry::Npm),
            Ecosystem::Pypi => pypi::Index::new(&self.settings).map(Registry::Pypi),
        };
        self.configured[ecosystem as usize].get_or_init(configure).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(crate) async fn visibility(&self, package: &PackageId) -> Result<Visibility, Error> {
        match self.registry(package.ecosystem)? {
            Registry::Npm(registry) => registry.visibility(package).await,
            Registry::Pypi(index) => index.visibility(package, &self.settings).await,
        }
    }

    /// Whether the package is known to come from where only insiders can publish. A mirror does not count, since it
    /// serves strangers' packages too, with credentials or without.
    pub async fn is_private(&self, package: &PackageId) -> Result<bool, Error> {
        match self.registry(package.ecosystem)? {
            Registry::Npm(registry) => registry.is_private(package).await,
            Registry::Pypi(index) => index.is_private(package, &self.settings).await,
        }
    }

    /// Whether only the ecosystem's public registry would be asked for this package. This asks none.
    pub fn asks_only_the_public(&self, package: &PackageId) -> bool {
        match self.registry(package.ecosystem) {
            Ok(Registry::Npm(registry)) => registry.asks_only_the_public(package),
            Ok(Registry::Pypi(index)) => index.asks_only_the_public(package, &self.settings),
            Err(_) => false,
        }
    }

    /// Refuses a name that would go to the public registry only because the project's settings, in its lockfile or in
    /// `folders`, are not heeded. They can do no more here than hold a name back.
    pub fn check_not_private(
        &self,
        package: &PackageId,
        index: Option<LockedIndex>,
        folders: &[PathBuf],
    ) -> Result<(), Error> {
        if !self.asks_only_the_public(package) {
            return Ok(());
        }
        let has_own_registry = |project: &Self| match project.registry(package.ecosystem) {
            Ok(Registry::Npm(registry)) => registry.has_own_registry(package),
            Ok(Registry::Pypi(own)) => own.has_own_index(package, index, &self.settings),
            Err(_) => false,
        };
        let mut unheeded = self.unheeded.lock().unwrap_or_else(PoisonError::into_inner);
        let is_routed_in = |folder: &PathBuf| {
            let settings =
                || Settings { ambient: Ambient::All, project: Some(folder.clone()), ..self.settings.clone() };
            has_own_registry(unheeded.entry(folder.clone()).or_insert_with(|| Self::new(settings())))
        };
        if has_own_registry(self) || folders.iter().any(is_routed_in) {
            return Err(Error::Settings(format!(
                "the project takes {} from a registry of its own, so its name is not sent to the public one; name that \
                 registry in your own settings, or if you trust this checkout, give --project-settings in the \
                 lockfile's folder",
                package.name
            )));
        }
        Ok(())
    }

    /// A client with the credentials for this package.
    fn client(&self, package: &PackageId) -> Result<Client, Error> {
        match self.registry(package.ecosystem)? {
            Registry::Npm(registry) => registry.client(package),
            Registry::Pypi(index) => Ok(index.client.clone()),
        }
    }

    /// The address, without credentials, of the registry that this package comes from.
    pub fn source(&self, package: &PackageId) -> Result<String, Error> {
        Ok(match self.registry(package.ecosystem)? {
            Registry::Npm(registry) => registry.address(package)?.into(),
            Registry::Pypi(index) => index.address(&package.name)?,
        })
    }

    /// The settings that a package's listing depends on, credentials too. One that was read under others must not pass for known.
    pub fn listing_settings(&self, package: &PackageId) -> Result<Vec<String>, Error> {
        let (source, client) = (self.source(package)?, self.client(package)?);
        let registries = source.split(' ').filter_map(|address| Url::parse(address).ok());
        let mut settings: Vec<_> = registries.map(|registry| client.identity(&registry)).collect();
        settings.push(source);
        if let Registry::Npm(registry) = self.registry(package.ecosystem)? {
            settings.push(registry.replaced_host(package)?);
        }
        Ok(settings)
    }

    /// Lists a package's releases. `known` is returned again if the registry says that nothing has changed.
    pub async fn package(&self, id: &PackageId, known: Option<Arc<Package>>) -> Result<Arc<Package>, Error> {
        let edition = known.as_ref().map(|package| package.edition.clone()).unwrap_or_default();
        let fetched = self.package_if_changed(id, &edition).await?;
        fetched.map(Arc::new).or(known).ok_or(Error::Status { url: self.source(id)?, status: 304, retry_after: None })
    }

    /// `None` if the listing is still the `known` edition.
    pub async fn package_if_changed(&self, id: &PackageId, known: &Edition) -> Result<Option<Package>, Error> {
        match self.registry(id.ecosystem)? {
            Registry::Npm(registry) => registry.package(id, known).await,
            Registry::Pypi(index) => index.package(id, known).await,
        }
    }

    /// Whether its name alone sends it to the default registry, and not to a scope's own.
    pub fn is_routed_by_default(&self, id: &PackageId) -> bool {
        matches!(self.registry(id.ecosystem), Ok(Registry::Npm(registry)) if registry.is_routed_by_default(id))
    }

    /// A stranger's package on the default registry, with a name that is taken from a private one here. This sends the
    /// name there, so it is only for one that `feed` has given, and only if that is no private registry's feed. One that
    /// `names_public_packages` is none.
    pub async fn namesake(
        &self,
        id: &PackageId,
        feed: &Feed,
        names_public_packages: bool,
    ) -> Result<Option<Package>, Error> {
        let namesakes = match self.registry(id.ecosystem)? {
            Registry::Npm(registry) => registry.namesakes(id, feed, names_public_packages).await?,
            Registry::Pypi(index) => index.namesakes(id, feed).await?,
        };
        Ok(namesakes.and_then(Namesakes::stranger))
    }

    /// What the attestation at `url` claims. It is empty if the registry does not serve one there.
    pub async fn attestation(&self, package: &PackageId, url: &str) -> Result<Attestation, Error> {
        let Some(body) = self.raw_attestations(package, url).await? else { return Ok(Attestation::default()) };
        let provenance = match package.ecosystem {
            Ecosystem::Npm => Attestation::from_npm_attestations(&body),
            Ecosystem::Pypi => Attestation::from_pep740(&body),
        };
        Ok(provenance.unwrap_or_default())
    }

    /// The reply at an archive's `provenance_url`, unread. `None` if the registry does not serve one there.
    pub async fn raw_attestations(&self, package: &PackageId, url: &str) -> Result<Option<Bytes>, Error> {
        let (Ok(url), home) = (Url::parse(url), self.source(package)?) else { return Ok(None) };
        let accept = "application/vnd.pypi.integrity.v1+json, application/json";
        let request = Request {
            url,
            home: &home,
            accept: Some(accept),
            known: None,
            body: None,
            limit: ByteSize(4 << 20),
            progress: &|_, _| {},
        };
        match self.client(package)?.get(&request).await {
            Ok(reply) => Ok(reply.decoded().ok()),
            Err(error) if error.is_transient() || matches!(error, Error::Stalled { .. }) => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// Downloads an archive and checks it against the registry's checksums.
    pub async fn download(
        &self,
        package: &PackageId,
        artifact: &Artifact,
        progress: Progress<'_>,
    ) -> Result<Bytes, Error> {
        let (file_name, limit) = (artifact.file_name.clone(), self.settings.limits.packed);
        let cause = shipdiff_archive::Error::OverLimit(Limit::Packed(limit));
        let over_limit = Error::Archive { file_name: file_name.clone(), cause };
        if artifact.size.is_some_and(|size| size > limit.0) {
            return Err(over_limit);
        }
        let invalid = |error| Error::BadReply {
            url: package.name.clone(),
            cause: format!("the address of {file_name}: {error}"),
        };
        let url = Url::parse(&artifact.url).map_err(invalid)?;
        let home = self.source(package)?;
        let request = Request { url, home: &home, accept: None, known: None, body: None, limit, progress };
        let reply = match self.client(package)?.get(&request).await {
            Err(Error::TooLarge { .. }) => return Err(over_limit),
            reply => reply?,
        };
        let checksums = artifact.checksums.clone();
        off_thread(move || {
            let Err((expected, actual)) = Checksum::verify(&checksums, &reply.body) else { return Ok(reply.body) };
            // Some servers compress an archive once more on the way, and others only say that they did.
            let decoded = reply.decoded().ok().filter(|it| Checksum::verify(&checksums, it).is_ok());
            decoded.ok_or_else(|| Error::ChecksumMismatch {
                file_name,
                expected: expected.to_string(),
                actual: actual.to_string(),
            })
        })
        .await
    }
}

/// The hosts of the public registries whose addresses are known without asking an installer.
pub fn default_hosts() -> Vec<String> {
    Url::parse(deno_npmrc::NPM_DEFAULT_REGISTRY).iter().filter_map(Url::host_str).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registry_is_the_public_one_only_until_a_setting_replaces_it() {
        let remembered = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&remembered, "https://example.com/simple/").unwrap();
        let are_public = |npm_registry: Option<&str>, pypi_index: Option<&str>| {
            let registries = Registries::new(Settings {
                npm_registry: npm_registry.map(|url| url.parse().unwrap()),
                pypi_index: pypi_index.map(|url| url.parse().unwrap()),
                pip_default_file: Some(remembered.path().into()),
                ambient: Ambient::Ignore,
                ..Settings::default()
            });
            [Ecosystem::Npm, Ecosystem::Pypi]
                .map(|ecosystem| registries.asks_only_the_public(&PackageId::new(ecosystem, "a").unwrap()))
        };
        assert_eq!(are_public(None, None), [true, true]);
        assert_eq!(are_public(Some("https://own.example.com"), None), [false, true]);
        assert_eq!(are_public(None, Some("https://own.example.com/simple")), [true, false]);
    }
}
