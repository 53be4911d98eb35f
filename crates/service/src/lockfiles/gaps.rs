//! What could not be learnt of the packages of an update.

use shipdiff_domain::locked_package::LockedPackage;
use shipdiff_registry::Release;
/// What the registry's listing does not say of a release, and mirrors often strip.
#[derive(Default)]
pub struct Gaps {
    pub(super) date: bool,
    pub(super) publisher: bool,
    pub(super) provenance: bool,
    pub(super) provenance_of_some_files: bool,
}

impl Gaps {
    pub fn of(report: &LockedPackage, old: Option<&Release>, new: &Release) -> Self {
        Self {
            date: report.facts.age().is_none(),
            publisher: old.is_some_and(|old| old.publisher.is_none() || new.publisher.is_none()),
            provenance: new.artifacts.iter().all(|file| file.provenance_url.is_none()),
            provenance_of_some_files: false,
        }
    }
}
