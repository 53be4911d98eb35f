//! Fetches, compares and caches. The command line, the API and the pages all go through here.
//!
//! Each part owns its caches and its flights, and is given only the parts that it needs:
//!
//! | Part | Holds | Uses |
//! |---|---|---|
//! | [`Listings`] | packages' releases | |
//! | [`Archives`] | downloads, and their attestations | |
//! | [`Resolver`] | | listings, archives |
//! | [`Unpacker`] | | archives |
//! | [`Sources`] | forges' answers and archives | registries, unpacker |
//! | [`Packs`] | the making of stored results | unpacker, sources |
//! | [`Comparisons`] | summaries, and how far each has come | resolver, archives, packs |
//! | [`Views`] | decoded views and pages of hunks | comparisons |
//! | [`Texts`] | | comparisons, releases, packs |
//! | [`Releases`] | the lists of releases' files | resolver, archives, packs |
//! | [`Reprints`] | | packs |
//! | [`LockReviews`] | the reviews of uploaded lockfiles | resolver, archives, unpacker, comparisons |

mod archives;
mod attestations;
mod budget;
mod cache;
mod comparisons;
mod flights;
mod listings;
mod lockfiles;
mod packs;
mod release_files;
mod releases;
mod reprints;
mod request;
mod resolve;
mod sources;
mod texts;
mod unpack;
mod updates;
mod views;

use std::sync::Arc;

use shipdiff_registry::{Ambient, Registries, forge::Forges};

use self::{
    archives::Archives, budget::Budget, comparisons::Comparisons, flights::Flights, listings::Listings,
    lockfiles::LockReviews, packs::Packs, releases::Releases, resolve::Resolver, texts::Texts, unpack::Unpacker,
    views::Views,
};
pub use self::{
    archives::{Archive, PUBLIC_NAMESPACE, Progress},
    comparisons::StoredComparison,
    listings::Freshness,
    lockfiles::{ReviewedUpdate, Scope, merge::across_archives},
    release_files::{not_reviewed, review_files},
    releases::Browsable,
    reprints::Reprints,
    request::{Choice, Request, Sides, SourceUse, Target},
    sources::{Candidate, Clues, Sources},
    texts::Rendering,
    updates::{Created, UpdateSettings, Updates},
    views::ViewIndex,
};
use crate::{error::Result, settings::Settings, store::Store};

pub struct Service {
    pub settings: Settings,
    pub ambient: Ambient,
    pub store: Arc<Store>,
    pub budget: Arc<Budget>,
    pub listings: Arc<Listings>,
    pub resolver: Arc<Resolver>,
    pub archives: Arc<Archives>,
    pub unpacker: Arc<Unpacker>,
    pub sources: Arc<Sources>,
    pub comparisons: Arc<Comparisons>,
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

        let listings = Arc::new(Listings::new(&registries, &budget));
        let archives = Arc::new(Archives::new(&registries, &store, &budget, ambient, settings.trust_root()?));
        let resolver = Arc::new(Resolver::new(&listings, &archives));
        let unpacker = Arc::new(Unpacker::new(&archives, &budget, settings.limits()));
        let forges = Forges::new(&registries, &settings.forges()?);
        let sources = Arc::new(Sources::new(forges, &registries, &store, &unpacker, &budget, settings));
        let packs = Arc::new(Packs::new(&store, &unpacker, &sources, &budget));
        let comparisons = Arc::new(Comparisons::new(&resolver, &archives, &packs, &sources, &budget));
        let releases = Arc::new(Releases::new(&resolver, &archives, &packs, &budget));
        Ok(Arc::new(Self {
            views: Views::new(&comparisons, &budget),
            texts: Texts::new(&comparisons, &releases, &packs, &budget, settings.public_url.clone()),
            reprints: Reprints::new(&packs, &budget),
            lock_reviews: Arc::new(LockReviews::new(
                &registries,
                &resolver,
                &archives,
                &unpacker,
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
            unpacker,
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
