//! Asks the registries about packages before they are watched, so that a misspelled name is noticed at once.

use std::{collections::BTreeSet, time::Duration};

use futures_util::{StreamExt, stream};
use shipdiff_base::error::{ErrorKind, Result};
use shipdiff_domain::{name_pattern::NamePattern, watch::WatchChanges};
use shipdiff_registry::PackageId;
use shipdiff_service::{listings::Freshness, service::Service};
use shipdiff_store::watches::Imported;

/// A longer list was not typed. Its first polls tell of any package that is missing.
const MAX_LOOKUPS: usize = 50;
const CONCURRENT_LOOKUPS: usize = 8;
const MAX_WAIT: Duration = Duration::from_secs(10);

/// Imports the packages, but for those that their registry says it does not have.
pub async fn import_checked(
    service: &Service,
    mut packages: BTreeSet<PackageId>,
    settings: &WatchChanges,
) -> Result<Imported> {
    let named = packages.len();
    let watched: BTreeSet<_> = service.store.watches("").await?.into_iter().map(|watch| watch.package).collect();
    let new: Vec<_> =
        packages.difference(&watched).filter(|package| NamePattern::of(package).is_none()).cloned().collect();
    let mut unchecked = new.len();
    let mut unknown = Vec::new();
    if new.len() <= MAX_LOOKUPS {
        let look_up = |package: PackageId| async move {
            let failure = service.listings.get(&package, Freshness::Now).await.err();
            (package, failure.map(|error| error.kind))
        };
        let lookups = stream::iter(new).map(look_up).buffer_unordered(CONCURRENT_LOOKUPS);
        let answers: Vec<_> = lookups.take_until(tokio::time::sleep(MAX_WAIT)).collect().await;
        for (package, failure) in answers {
            if failure == Some(ErrorKind::NotFound) {
                packages.remove(&package);
                unknown.push(format!("{}:{}", package.ecosystem, package.name));
            }
            unchecked -= usize::from(matches!(failure, None | Some(ErrorKind::NotFound | ErrorKind::Quarantined)));
        }
    }
    unknown.sort();
    Ok(Imported { packages: named, unknown, unchecked, ..service.store.import_watches(packages, settings).await? })
}
