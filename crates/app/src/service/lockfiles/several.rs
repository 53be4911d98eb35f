//! Makes one list of the packages of several lockfiles.

use std::collections::{HashMap, hash_map::Entry};

use shipdiff_review::findings::Rule;

use super::Review;
use crate::domain::LockedPackage;

/// What two lockfiles must agree on to change a package alike. A hash that only one of them gets wrong sets it apart.
#[derive(PartialEq, Eq, Hash)]
struct Likeness {
    change: String,
    is_skipped: bool,
    /// It names the version that the package was compared with.
    url: Option<String>,
    artifacts: Vec<String>,
    faults: Vec<String>,
}

impl Likeness {
    fn of(Review { report, is_skipped, .. }: &Review) -> Self {
        let mismatches = report.findings.iter().filter(|finding| finding.rule == Rule::LockMismatch);
        Self {
            change: format!("{} {} {}", report.ecosystem, report.status, report.title()),
            is_skipped: *is_skipped,
            url: report.url.clone(),
            artifacts: report.artifacts.clone(),
            faults: mismatches.map(|finding| &finding.message).chain(&report.error).cloned().collect(),
        }
    }
}

/// `lockfiles` has the reviews of each lockfile. Those of one lockfile are never joined with each other.
pub(super) fn join_alike(lockfiles: Vec<Vec<Review>>) -> Vec<Review> {
    let mut joined: Vec<Review> = Vec::new();
    let mut places: HashMap<Likeness, Place> = HashMap::new();
    for (lockfile, reviews) in lockfiles.into_iter().enumerate() {
        for review in reviews {
            match places.entry(Likeness::of(&review)) {
                Entry::Occupied(place) if place.get().lockfile != lockfile => {
                    absorb(&mut joined[place.get().index].report, review.report);
                }
                place => {
                    place.or_insert(Place { lockfile, index: joined.len() });
                    joined.push(review);
                }
            }
        }
    }
    joined
}

struct Place {
    lockfile: usize,
    index: usize,
}

/// A finding that one lockfile lowers and the other does not is kept in both forms.
fn absorb(package: &mut LockedPackage, other: LockedPackage) {
    package.lockfiles.extend(other.lockfiles);
    package.lockfiles.dedup();
    package.findings.extend(other.findings);
    package.facts.absorb(&other.facts);
}
