//! Which old version of a package a new one takes the place of.
//!
//! One lockfile can hold several versions, so their order says little. Here `a` moved, although 5 and 7 both stay:
//!
//! ```text
//! before   the project → a 5      b → a 5      c → a 7
//! after    the project → a 7      b → a 5      c → a 7
//! ```

use std::collections::BTreeMap;

use crate::pinned::Pinned;

/// An old version and a new one.
pub type Pair<'p, 'a> = (&'p Pinned<'a>, &'p Pinned<'a>);

#[derive(Default)]
struct Sides<'p, 'a> {
    old: Vec<&'p Pinned<'a>>,
    new: Vec<&'p Pinned<'a>>,
}

/// For each dependent that `dependents_of` gives, pairs the versions that it left with those that it came to.
pub fn by_dependent<'p, 'a, I: Iterator<Item = &'p String>>(
    old: &'p [Pinned<'a>],
    new: &'p [Pinned<'a>],
    dependents_of: impl Fn(&'p Pinned<'a>) -> I,
) -> Vec<Pair<'p, 'a>> {
    let mut dependents: BTreeMap<&String, Sides> = BTreeMap::new();
    for pinned in old {
        dependents_of(pinned).for_each(|dependent| dependents.entry(dependent).or_default().old.push(pinned));
    }
    for pinned in new {
        dependents_of(pinned).for_each(|dependent| dependents.entry(dependent).or_default().new.push(pinned));
    }
    let mut pairs = Vec::new();
    for Sides { old, new } in dependents.into_values() {
        pairs.extend(by_version(&without(&old, &new), &without(&new, &old)));
    }
    pairs
}

fn without<'p, 'a>(these: &[&'p Pinned<'a>], those: &[&'p Pinned<'a>]) -> Vec<&'p Pinned<'a>> {
    let is_absent = |pinned: &&Pinned| those.binary_search_by(|other| other.key.cmp(&pinned.key)).is_err();
    these.iter().copied().filter(is_absent).collect()
}

/// Pairs builds for one platform with each other, each with the nearest: in its own major line if there is one. Both
/// lists are sorted.
pub fn by_version<'p, 'a>(old: &[&'p Pinned<'a>], new: &[&'p Pinned<'a>]) -> Vec<Pair<'p, 'a>> {
    let mut builds: BTreeMap<_, Sides> = BTreeMap::new();
    for pinned in old {
        builds.entry((pinned.build(), pinned.is_omitted())).or_default().old.push(pinned);
    }
    for pinned in new {
        builds.entry((pinned.build(), pinned.is_omitted())).or_default().new.push(pinned);
    }
    let mut pairs = Vec::new();
    for Sides { mut old, mut new } in builds.into_values() {
        new.reverse();
        for within_line in [true, false] {
            new.retain(|pinned| {
                let partner = neighbour(&old, pinned, within_line).map(|index| old.remove(index));
                pairs.extend(partner.map(|partner| (partner, *pinned)));
                partner.is_none()
            });
        }
    }
    pairs
}

/// The versions that an added one can be compared with.
pub struct Baselines<'p, 'a> {
    all: Vec<&'p Pinned<'a>>,
    by_build: BTreeMap<&'a str, Vec<&'p Pinned<'a>>>,
}

impl<'p, 'a> Baselines<'p, 'a> {
    /// `old` is sorted.
    pub fn new(old: impl Iterator<Item = &'p Pinned<'a>>) -> Self {
        let all: Vec<_> = old.filter(|pinned| pinned.entries[0].source.is_registry() && !pinned.is_omitted()).collect();
        let mut by_build: BTreeMap<_, Vec<_>> = BTreeMap::new();
        all.iter().for_each(|pinned| by_build.entry(pinned.build()).or_default().push(*pinned));
        Self { all, by_build }
    }

    pub fn nearest(&self, new: &Pinned<'a>) -> Option<&'p Pinned<'a>> {
        let alike = self.by_build.get(new.build()).unwrap_or(&self.all);
        neighbour(alike, new, true).or_else(|| neighbour(alike, new, false)).map(|index| alike[index])
    }
}

/// The index of the version next below `new`, else of the one next above.
fn neighbour<'a>(sorted: &[&Pinned<'a>], new: &Pinned<'a>, within_line: bool) -> Option<usize> {
    let is_in_line = |other: &Pinned| other.version().split('.').next() == new.version().split('.').next();
    let above = sorted.partition_point(|other| other.key < new.key);
    let mut neighbours = above.checked_sub(1).into_iter().chain([above]);
    neighbours.find(|index| sorted.get(*index).is_some_and(|other| !within_line || is_in_line(other)))
}
