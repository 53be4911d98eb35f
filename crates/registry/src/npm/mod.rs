//! The npm registry protocol.

mod npmrc;
mod packument;

use std::collections::BTreeMap;

use nodejs_semver::Version;
use url::Url;

use self::npmrc::Npmrc;
use crate::{
    Error, Package, PackageId, Settings,
    http::{Client, registry_url, take_userinfo},
    rules::Rules,
};

pub(crate) struct Versioning;

impl Rules for Versioning {
    fn has_tags(&self) -> bool {
        true
    }

    fn compare(&self, a: &str, b: &str) -> std::cmp::Ordering {
        let order = |text: &str| Version::parse(text).ok().ok_or_else(|| text.to_owned());
        order(a).cmp(&order(b))
    }

    fn is_same_version(&self, a: &str, b: &str) -> bool {
        let bare = |version| str::trim_start_matches(version, ['v', '=']).split('+').next();
        bare(a) == bare(b) && Version::parse(a).is_ok()
    }
}

pub(crate) struct Registry {
    pub client: Client,
    default: Url,
    scopes: BTreeMap<String, Url>,
    /// Tarball addresses on this host move to the configured registry. May be `always` or `never`.
    replaced_host: String,
}

impl Registry {
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        let npmrc = Npmrc::load(settings)?;
        let public = registry_url(deno_npmrc::NPM_DEFAULT_REGISTRY, "the default registry")?;
        let mut default = match (&settings.npm_registry, npmrc.get("registry")) {
            (Some(url), _) => registry_url(url.as_str(), "--npm-registry")?,
            (None, Some(text)) => registry_url(text, "npm's `registry` setting")?,
            (None, None) => public.clone(),
        };
        let mut scopes = npmrc.scopes()?;
        let mut credentials = npmrc.credentials()?;
        for url in scopes.values_mut().chain([&mut default]) {
            if let Some(authorization) = take_userinfo(url) {
                credentials.add_for(url, &authorization)?;
            }
        }
        let replaced = npmrc.get("replace-registry-host").filter(|it| *it != "npmjs").unwrap_or(public.as_str());
        let replaced_host =
            Url::parse(replaced).ok().and_then(|it| it.host_str().map(str::to_owned)).unwrap_or(replaced.into());
        let client = Client::new(settings, scopes.values().chain([&default]), credentials, npmrc.network());
        Ok(Self { client, default, scopes, replaced_host })
    }

    pub fn named(&self, name: &str) -> Option<&Url> {
        self.scopes.get(name)
    }

    pub fn address(&self, name: &str) -> &Url {
        name.split_once('/').and_then(|(scope, _)| self.scopes.get(scope)).unwrap_or(&self.default)
    }

    /// `None` if it is unchanged since `etag`.
    pub async fn package(&self, id: &PackageId, etag: Option<&str>) -> Result<Option<Package>, Error> {
        let home = self.address(&id.name).clone();
        let mut url = home.clone();
        url.set_path(&format!("{}{}", home.path(), id.name.replace('/', "%2f")));
        // The abbreviated packument lacks dates, scripts and publishers.
        let reply = self.client.metadata(url, home.as_str(), "application/json", etag).await?;
        if reply.not_modified {
            return Ok(None);
        }
        let (id, replaced_host) = (id.clone(), self.replaced_host.clone());
        let read =
            move |replies: &[_]| packument::parse(id, &replies[0], &home, &|url| relocate(url, &replaced_host, &home));
        self.client.read_listings(vec![reply], read).await.map(Some)
    }
}

/// npm's `replace-registry-host`.
fn relocate(url: Url, replaced_host: &str, registry: &Url) -> Url {
    if replaced_host != "always" && url.host_str() != Some(replaced_host) {
        return url;
    }
    let mut moved = registry.clone();
    let below = url.path().strip_prefix(registry.path()).unwrap_or(url.path().trim_start_matches('/'));
    moved.set_path(&format!("{}{below}", registry.path()));
    moved.set_query(url.query());
    moved
}
