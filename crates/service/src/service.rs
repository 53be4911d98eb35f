//! Puts the parts together.

use std::sync::Arc;

use shipdiff_base::error::Result;
use shipdiff_registry::{Ambient, Registries, forge::Forges};
use shipdiff_store::handle::Store;

use crate::{
    api_reports::ApiReports, archives::Archives, budget::Budget, comparisons::Comparisons, flights::Flights,
    history::Histories, listings::Listings, lockfiles::reviews::LockReviews, notes::StoredNotes, packs::Packs,
    releases::Releases, reprints::Reprints, resolve::Resolver, settings::Settings, sources::finding::Sources,
    texts::Texts, views::Views, workers::Workers,
};

pub struct Service {
    pub settings: Settings,
    pub ambient: Ambient,
    pub store: Arc<Store>,
    pub budget: Arc<Budget>,
    pub listings: Arc<Listings>,
    pub resolver: Arc<Resolver>,
    pub archives: Arc<Archives>,
    pub workers: Arc<Workers>,
    pub notes: Arc<StoredNotes>,
    pub sources: Arc<Sources>,
    pub comparisons: Arc<Comparisons>,
    pub api_reports: ApiReports,
    pub histories: Histories,
    pub views: Views,
    pub texts: Texts,
    pub releases: Arc<Releases>,
    pub reprints: Reprints,
    pub lock_reviews: Arc<LockReviews>,
    checks: Flights<(), ()>,
}

impl Service {
    pub async fn open(settings: &Settings, ambient: Ambient) -> Result<Arc<Self>> {
        let budget = Arc::new(Budget::new(settings));
        let registries = Arc::new(Registries::new(budget.bound(settings.registries(ambient)?)));
        let store = Arc::new(Store::open(&settings.location()?).await?);

        let listings = Arc::new(Listings::new(&registries, &store, &budget));
        let archives = Arc::new(Archives::new(&registries, &store, &budget, ambient, settings.trust_root()?));
        let resolver = Arc::new(Resolver::new(&listings, &archives));
        let workers = Arc::new(Workers::new(&store, &archives, &budget, settings));
        let forges = Forges::new(&registries, &settings.forges()?);
        let sources = Arc::new(Sources::new(forges, &registries, &store, &workers, &budget));
        let notes = Arc::new(StoredNotes::new(&store));
        let packs = Arc::new(Packs::new(&store, &workers, &notes, &sources, &budget));
        let comparisons = Arc::new(Comparisons::new(&resolver, &archives, &packs, &sources, &budget));
        let releases = Arc::new(Releases::new(&resolver, &archives, &packs, &budget));
        Ok(Arc::new(Self {
            api_reports: ApiReports::new(&resolver, &archives, &packs),
            histories: Histories::new(&listings, &resolver, &archives, &packs, settings.max_queue),
            views: Views::new(&comparisons, &budget),
            texts: Texts::new(&comparisons, &releases, &packs, &budget, settings.public_url.clone()),
            reprints: Reprints::new(&packs, &workers),
            lock_reviews: Arc::new(LockReviews::new(
                &registries,
                &resolver,
                &archives,
                &workers,
                &comparisons,
                &budget,
                settings,
            )?),
            checks: Flights::default(),
            settings: settings.clone(),
            ambient,
            store,
            budget,
            listings,
            resolver,
            archives,
            workers,
            notes,
            sources,
            comparisons,
            releases,
        }))
    }

    /// Whether the stores can be read and written. Anyone may ask, so those who ask together share one look.
    pub async fn check(&self) -> Result<()> {
        let store = self.store.clone();
        self.checks.join((), async move { store.check_writable().await }).await
    }
}
