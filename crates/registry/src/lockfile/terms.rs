//! What a lockfile says about when and how a release is installed. That can change while its bytes stay the same.

use std::collections::{BTreeMap, BTreeSet};

use super::{Concern, Difference, LockStatus, Locked, entry::shared};
use crate::PackageId;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Term {
    /// It is asked for, and not merely constrained, where this marker holds. An empty one always does.
    Required(String),
    /// A field that npm acts on without looking at the package's own manifest.
    Field(String),
    /// The name that it is installed under, in place of its own.
    Alias(String),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ReleaseKey {
    package: PackageId,
    version: String,
}

impl ReleaseKey {
    pub fn of(entry: &Locked) -> Self {
        // In Python, 1.0 and 1.0.0 are one version.
        Self { package: entry.package.clone(), version: shared(entry.version.trim_end_matches(".0")) }
    }
}

#[derive(Default)]
pub(super) struct Terms {
    by_release: BTreeMap<ReleaseKey, BTreeSet<Term>>,
}

impl Terms {
    pub fn add(&mut self, release: ReleaseKey, terms: impl IntoIterator<Item = Term>) {
        self.by_release.entry(release).or_default().extend(terms);
    }

    /// The terms of a release that let in more than those in `old` did.
    fn gained(&self, old: &Self, release: &ReleaseKey) -> Vec<&Term> {
        let had = |term: &Term| old.by_release.get(release).is_some_and(|terms| terms.contains(term));
        if had(&Term::Required(String::new())) {
            return Vec::new();
        }
        self.by_release.get(release).into_iter().flatten().filter(|term| !had(term)).collect()
    }
}

/// The entries of one lockfile, with their terms.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub entries: &'a [Locked],
    pub terms: &'a Terms,
}

/// Adds the releases that both sides have, and that the new one installs on wider terms.
pub(super) fn add_differences(old: Side, new: Side, differences: &mut Vec<Difference>) {
    let old_releases: BTreeSet<_> = old.entries.iter().map(ReleaseKey::of).collect();
    let old_names: BTreeSet<_> = old.entries.iter().map(|entry| entry.package.name.as_str()).collect();
    let mut listed = BTreeMap::new();
    for (index, difference) in differences.iter().enumerate() {
        listed.extend(difference.change.to.iter().map(|entry| (ReleaseKey::of(entry), index)));
    }
    let mut seen = BTreeSet::new();
    for entry in new.entries.iter().filter(|entry| !entry.version.is_empty()) {
        let release = ReleaseKey::of(entry);
        if !old_releases.contains(&release) || !seen.insert(release.clone()) {
            continue;
        }
        let (mut concerns, mut is_newly_required) = (Vec::new(), false);
        for term in new.terms.gained(old.terms, &release) {
            match term {
                Term::Required(_) => is_newly_required = true,
                Term::Field(field) => concerns.push(Concern::FieldAdded(field.clone())),
                // An alias of its own, such as `name-cjs`, is ordinary.
                Term::Alias(name) if old_names.contains(name.as_str()) => {
                    concerns.push(Concern::StandsIn(name.clone()));
                }
                Term::Alias(_) => {}
            }
        }
        // It may never have been installed, so there is nothing to compare it with.
        if is_newly_required {
            differences.push(Difference::new(LockStatus::Added, None, entry));
        }
        match listed.get(&release) {
            Some(index) => differences[*index].concerns.extend(concerns),
            None if concerns.is_empty() => {}
            None => {
                differences.push(Difference { concerns, ..Difference::new(LockStatus::Changed, Some(entry), entry) })
            }
        }
    }
}
