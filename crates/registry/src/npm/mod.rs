//! The npm registry protocol.

mod config;
mod packument;
mod routing;

use url::Url;

use self::routing::{Route, Routing};
use crate::{
    Edition, Error, Package, PackageId, Settings,
    advisories::Visibility,
    environment::Environment,
    feed::Feed,
    http::{Client, Credentials},
    namesakes::{Namesakes, if_listed},
};

pub(crate) struct Registry {
    routing: Routing,
}

impl Registry {
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        Ok(Self { routing: Routing::new(settings, &Environment::of_project(settings))? })
    }

    pub fn address(&self, id: &PackageId) -> Result<Url, Error> {
        Ok(self.routing.route(id)?.url)
    }

    /// The host in an archive's address that is replaced by the registry's.
    pub fn replaced_host(&self, id: &PackageId) -> Result<String, Error> {
        Ok(self.routing.replaced_host(&self.routing.route(id)?))
    }

    pub fn client(&self, id: &PackageId) -> Result<Client, Error> {
        self.routing.client(id, &self.routing.route(id)?)
    }

    pub fn asks_only_the_public(&self, id: &PackageId) -> bool {
        self.address(id).is_ok_and(|address| address == self.routing.public)
    }

    pub async fn is_private(&self, id: &PackageId) -> Result<bool, Error> {
        Ok(!routing::is_open_to_all(id) && self.visibility(id).await? == Visibility::Private)
    }

    pub fn has_own_registry(&self, id: &PackageId) -> bool {
        self.address(id).is_ok_and(|address| address != self.routing.public)
    }

    pub async fn visibility(&self, id: &PackageId) -> Result<Visibility, Error> {
        let (home, client) = (self.address(id)?, self.client(id)?);
        if home != self.routing.public {
            let is_default = home == self.routing.default.url;
            return Ok(if is_default {
                Visibility::of_mirror(client.has_credentials(&home))
            } else {
                Visibility::Private
            });
        }
        if !id.name.starts_with('@') || !client.has_credentials(&home) {
            return Ok(Visibility::Public);
        }
        // The public registry holds private packages too, all with a scope, and hides them from strangers.
        let (stranger, accept) =
            (client.with_credentials(Credentials::default()), "application/vnd.npm.install-v1+json");
        match stranger.metadata(packument_url(&home, id), home.as_str(), accept, None).await {
            Ok(_) => Ok(Visibility::Public),
            Err(error) if error.is_not_found() || matches!(error, Error::Denied { .. }) => Ok(Visibility::Private),
            Err(error) => Err(error),
        }
    }

    /// `None` if it is unchanged since the `known` edition.
    pub async fn package(&self, id: &PackageId, known: &Edition) -> Result<Option<Package>, Error> {
        self.package_at(&self.routing.route(id)?, id, known).await
    }

    pub fn is_routed_by_default(&self, id: &PackageId) -> bool {
        self.address(id).is_ok_and(|address| address == self.routing.default.url)
    }

    /// `None` unless the package's scope has a registry of its own.
    pub async fn namesakes(
        &self,
        id: &PackageId,
        feed: &Feed,
        names_public_packages: bool,
    ) -> Result<Option<Namesakes>, Error> {
        if self.is_routed_by_default(id) || routing::is_open_to_all(id) {
            return Ok(None);
        }
        let (route, default, any) = (self.routing.route(id)?, &self.routing.default, Edition::default());
        let own = if_listed(self.package_at(&route, id, &any).await)?;
        let is_public_feed =
            feed.shares_origin_with(&default.url) || (names_public_packages && !feed.shares_origin_with(&route.url));
        if own.is_some() && !is_public_feed {
            return Ok(None);
        }
        Ok(if_listed(self.package_at(default, id, &any).await)?.map(|public| Namesakes { public, own }))
    }

    async fn package_at(&self, route: &Route, id: &PackageId, known: &Edition) -> Result<Option<Package>, Error> {
        let (client, home) = (self.routing.client(id, route)?, route.url.clone());
        let url = packument_url(&home, id);
        // The abbreviated packument lacks dates, scripts and publishers.
        let reply = match client.metadata(url, home.as_str(), "application/json", Some(known)).await {
            Err(error) if error.is_not_found() => {
                let registry = format!("{home} ({})", route.reason);
                return Err(Error::UnknownPackage { package: id.clone(), registry, is_unpublished: false });
            }
            reply => reply?,
        };
        if reply.not_modified {
            return Ok(None);
        }
        let (id, replaced_host) = (id.clone(), self.routing.replaced_host(route));
        let read =
            move |replies: &[_]| packument::parse(id, &replies[0], &home, &|url| relocate(url, &replaced_host, &home));
        client.read_listings(vec![reply], known, read).await
    }
}

fn packument_url(registry: &Url, id: &PackageId) -> Url {
    let mut url = registry.clone();
    url.set_path(&format!("{}{}", registry.path(), id.name.replace('/', "%2f")));
    url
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
