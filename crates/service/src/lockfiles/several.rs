//! Makes one list of the packages of several lockfiles.

use std::collections::HashMap;

use shipdiff_assess::findings::Rule;
use shipdiff_domain::locked_package::LockedPackage;

use super::review::Review;

/// What two lockfiles must agree on to change a package alike. A hash that only one of them gets wrong sets it apart.
#[derive(PartialEq, Eq, Hash)]
struct Likeness {
    change: String,
    is_skipped: bool,
    /// It names the version that the package was compared with.
    url: Option<String>,
    artifacts: Vec<String>,
    digest: Option<String>,
    faults: Vec<String>,
}

impl Likeness {
    fn of(Review { report, is_skipped, .. }: &Review) -> Self {
        let mismatches = report.findings.iter().filter(|finding| finding.rule == Rule::LockMismatch);
        Self {
            change: format!("{} {} {}", report.ecosystem, report.status, report.title()),
            is_skipped: *is_skipped,
            url: report.url.clone(),
            digest: report.digest.clone(),
            artifacts: report.artifacts.clone(),
            faults: mismatches.map(|finding| &finding.message).chain(&report.error).cloned().collect(),
        }
    }
}

/// The reviews of one lockfile are never joined with each other.
pub(super) fn join_alike(reviews: Vec<Review>) -> Vec<Review> {
    let mut joined: Vec<Review> = Vec::new();
    let mut places: HashMap<Likeness, usize> = HashMap::new();
    for review in reviews {
        let place = *places.entry(Likeness::of(&review)).or_insert(joined.len());
        match joined.get_mut(place) {
            Some(alike) if !alike.report.lockfiles.ends_with(&review.report.lockfiles) => {
                absorb(&mut alike.report, review.report);
            }
            _ => joined.push(review),
        }
    }
    joined
}

/// A finding that one lockfile lowers and the other does not is kept in both forms.
fn absorb(package: &mut LockedPackage, other: LockedPackage) {
    package.lockfiles.extend(other.lockfiles);
    package.findings.extend(other.findings);
    package.facts.absorb(&other.facts);
}
