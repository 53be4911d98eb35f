//! Why a package is being looked at.

use std::time::Duration;

use shipdiff_base::error::Result;
use shipdiff_domain::{schedule::Schedule, watch::Watch};
use shipdiff_registry::PackageId;
use shipdiff_store::handle::Store;

pub(super) struct Interest {
    /// By its name or by a pattern.
    own: Vec<Watch>,
    /// Those whose name it is one slip away from.
    resembled: Vec<Watch>,
}

impl Interest {
    pub async fn in_package(store: &Store, package: &PackageId) -> Result<Self> {
        let own = store.watches_covering(package).await?;
        let resembled = match store.resembled_name(package).await? {
            Some(name) => store.watches_in(package.ecosystem, Some(&name)).await?,
            None => Vec::new(),
        };
        Ok(Self { own, resembled })
    }

    fn all(&self) -> impl Iterator<Item = &Watch> {
        self.own.iter().chain(&self.resembled)
    }

    pub fn is_gone(&self) -> bool {
        self.all().next().is_none()
    }

    pub fn is_paused(&self) -> bool {
        self.all().all(|watch| watch.paused)
    }

    pub fn is_watched(&self) -> bool {
        !self.own.is_empty()
    }

    pub fn is_named(&self) -> bool {
        self.own.iter().any(|watch| watch.pattern.is_none())
    }

    pub fn is_in_whole_registry(&self) -> bool {
        self.own.iter().any(|watch| !watch.paused && is_whole_registry(watch))
    }

    /// From when its releases are news, if it has never been seen. `None` if only a watch of its name covers it.
    pub fn since(&self) -> Option<i64> {
        let patterns = self.own.iter().filter(|watch| watch.pattern.is_some());
        patterns.chain(&self.resembled).map(|watch| watch.began_at).min()
    }

    /// The oldest watch of the name that it resembles.
    pub fn resembled(&self) -> Option<&Watch> {
        self.resembled.iter().min_by_key(|watch| watch.began_at)
    }

    pub fn oldest_own(&self) -> Option<&Watch> {
        self.own.first()
    }

    /// The shortest schedule of the patterns that are narrow enough for all their packages to be polled now and then.
    pub fn narrow_period(&self) -> Option<Duration> {
        let narrow = self.own.iter().filter(|watch| watch.pattern.is_some() && !is_whole_registry(watch));
        narrow.filter_map(|watch| watch.schedule.parse::<Schedule>().ok()).map(|schedule| schedule.period()).min()
    }
}

fn is_whole_registry(watch: &Watch) -> bool {
    watch.pattern.as_ref().is_some_and(|pattern| pattern.is_whole_registry())
}
