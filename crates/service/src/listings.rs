//! Packages' releases, as their registries list them.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use moka::sync::Cache;
use shipdiff_archive::Ecosystem;
use shipdiff_base::{blocking::off_thread, error::Result, records::Records};
use shipdiff_comparison::pair::ANALYSER_VERSION;
use shipdiff_registry::{Error as RegistryError, Package, PackageId, Registries};
use shipdiff_store::{blobs::BlobKey, handle::Store};
use tokio::sync::Semaphore;

use crate::{budget::Budget, cache::sized_cache, flights::Flights};

/// How long the registry's word on an exact version stands before it is asked again.
pub(super) const FRESH_FOR: Duration = Duration::from_secs(10);
const CONCURRENT_REQUESTS: usize = 16;
/// About what a release or one of its files takes in memory, without the manifest.
const ENTRY_BYTES: usize = 512;

#[derive(Clone, Copy, PartialEq)]
pub enum Freshness {
    /// Ask the registry.
    Now,
    /// A listing from moments ago will do.
    Recent,
    /// Any listing in memory will do.
    Any,
}

#[derive(Clone)]
struct CachedListing {
    package: Arc<Package>,
    fetched_at: Instant,
}

impl CachedListing {
    fn satisfies(&self, freshness: Freshness) -> bool {
        match freshness {
            Freshness::Now => false,
            Freshness::Recent => self.fetched_at.elapsed() < FRESH_FOR,
            Freshness::Any => true,
        }
    }

    fn size(&self) -> usize {
        let mut bytes = 0;
        for release in &self.package.releases {
            bytes += ENTRY_BYTES * (1 + release.artifacts.len()) + release.manifest.as_ref().map_or(0, String::len);
        }
        bytes
    }
}

pub struct Listings {
    registries: Arc<Registries>,
    store: Arc<Store>,
    requests: Semaphore,
    cache: Cache<PackageId, CachedListing>,
    flights: Flights<PackageId, Arc<Package>>,
}

impl Listings {
    pub(super) fn new(registries: &Arc<Registries>, store: &Arc<Store>, budget: &Budget) -> Self {
        Self {
            registries: registries.clone(),
            store: store.clone(),
            requests: Semaphore::new(CONCURRENT_REQUESTS),
            cache: sized_cache(budget.cache_bytes, CachedListing::size).build(),
            flights: Flights::default(),
        }
    }

    pub async fn get(self: &Arc<Self>, id: &PackageId, freshness: Freshness) -> Result<Arc<Package>> {
        let stale = match self.cache.get(id) {
            Some(cached) if cached.satisfies(freshness) => return Ok(cached.package),
            cached => cached.map(|cached| cached.package),
        };
        self.flights.join(id.clone(), self.clone().fetch(id.clone(), stale)).await
    }

    /// Whether a name may be looked up in every ecosystem to learn which is meant. With any registry but the public
    /// ones it may be a private name, which the others must not learn.
    pub fn may_guess(&self, name: &str) -> bool {
        let mut packages = Ecosystem::ALL.into_iter().filter_map(|ecosystem| PackageId::new(ecosystem, name).ok());
        packages.all(|package| self.registries.asks_only_the_public(&package))
    }

    /// Whether a listing in memory has this version, however old the listing is.
    pub(super) fn has_seen(&self, id: &PackageId, version: &str) -> bool {
        self.cache.get(id).is_some_and(|cached| cached.package.release(version).is_some())
    }

    /// With `stale`, the registry may answer that nothing has changed.
    async fn fetch(self: Arc<Self>, id: PackageId, stale: Option<Arc<Package>>) -> Result<Arc<Package>> {
        let _turn = self.requests.acquire().await;
        let key = self.key_of(&id)?;
        let known = match (stale, &key) {
            (None, Some(key)) => self.read_stored(key, id.clone()).await,
            (stale, _) => stale,
        };
        let listed = self.registries.package(&id, known.clone()).await;
        if matches!(listed, Err(RegistryError::Quarantined { .. })) {
            self.cache.invalidate(&id);
        }
        let package = listed?;
        self.cache.insert(id, CachedListing { package: package.clone(), fetched_at: Instant::now() });
        if let Some(key) = key
            && known.is_none_or(|known| !Arc::ptr_eq(&known, &package))
            && !package.has_signed_addresses()
        {
            // If it cannot be stored, it is only read again the next time.
            let _ = self.store_listing(&key, package.clone()).await;
        }
        Ok(package)
    }

    /// `None` on S3, which would answer no sooner than the registry.
    fn key_of(&self, id: &PackageId) -> Result<Option<BlobKey>> {
        let inputs =
            ("listing", ANALYSER_VERSION, env!("CARGO_PKG_VERSION"), id, self.registries.listing_settings(id)?);
        Ok(self.store.blobs.are_in_a_folder().then(|| BlobKey::derived(&inputs)))
    }

    /// It never answers by itself, but only once the registry has said that it is still the same.
    async fn read_stored(&self, key: &BlobKey, id: PackageId) -> Option<Arc<Package>> {
        let records = self.store.blobs.get_records(key).await.ok()??;
        let decode = move || {
            let (releases, removed, tags, edition) = postcard::from_bytes(&records.get(0)?).ok()?;
            Some(Arc::new(Package { id, releases, removed, tags, edition }))
        };
        off_thread(decode).await.ok()?
    }

    async fn store_listing(&self, key: &BlobKey, package: Arc<Package>) -> Result<()> {
        let encode = move || {
            let Package { releases, removed, tags, edition, .. } = &*package;
            Records::one(postcard::to_stdvec(&(releases, removed, tags, edition)).unwrap_or_default())
        };
        self.store.blobs.put_records(key, off_thread(encode).await?).await
    }
}
