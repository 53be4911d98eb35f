//! Which packages of an update came only with another.
//!
//! ```text
//! app ─► sharp ─► @img/sharp-linux-x64     one family, headed by sharp
//!     │        └► semver ◄─┐               semver heads its own
//!     └► vite ─────────────┘
//! ```

use std::collections::HashMap;

use shipdiff_archive::Ecosystem;
use shipdiff_lockfile::{LockStatus, MAX_PARENTS};

use crate::locked_package::LockedPackage;

/// For each package, the index of the one that heads its family. That is its own unless it came only with another.
pub(super) fn heads_of(packages: &[LockedPackage]) -> Vec<usize> {
    let mut by_name: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, package) in packages.iter().enumerate().filter(|(_, package)| package.to.is_some()) {
        by_name.entry((package.ecosystem, package.name.as_str())).or_default().push(index);
    }
    let parents: Vec<Vec<usize>> = packages.iter().map(|package| parents_of(package, packages, &by_name)).collect();
    let mut children = vec![Vec::new(); packages.len()];
    for (child, parents) in parents.iter().enumerate() {
        parents.iter().for_each(|parent| children[*parent].push(child));
    }

    // A package is settled once all its parents are. One that is in a circle never is, and heads its own family.
    let mut heads: Vec<_> = (0..packages.len()).collect();
    let mut unsettled: Vec<_> = parents.iter().map(Vec::len).collect();
    let mut settled: Vec<_> = (0..packages.len()).filter(|index| unsettled[*index] == 0).collect();
    while let Some(parent) = settled.pop() {
        for &child in &children[parent] {
            unsettled[child] -= 1;
            if unsettled[child] == 0 {
                if parents[child].iter().all(|other| heads[*other] == heads[parent]) {
                    heads[child] = heads[parent];
                }
                settled.push(child);
            }
        }
    }
    heads
}

/// It is empty if the project, or a package that the update leaves alone, needs it too.
fn parents_of(
    package: &LockedPackage,
    packages: &[LockedPackage],
    by_name: &HashMap<(Ecosystem, &str), Vec<usize>>,
) -> Vec<usize> {
    let via = &package.facts.via;
    if package.facts.direct == Some(true) || package.to.is_none() || via.len() >= MAX_PARENTS {
        return Vec::new();
    }
    let found: Option<Vec<_>> = via.iter().map(|name| by_name.get(&(package.ecosystem, name.as_str()))).collect();
    let parents: Vec<usize> = found.into_iter().flatten().flatten().copied().collect();
    let came_with = |parent: &usize| package.status == LockStatus::Added || is_part_of(package, &packages[*parent]);
    if parents.iter().any(came_with) { parents } else { Vec::new() }
}

/// A tool's builds for each platform are named after it, and are released with it.
fn is_part_of(package: &LockedPackage, parent: &LockedPackage) -> bool {
    let name = parent.name.rsplit('/').next().unwrap_or_default();
    package.name.contains(name) || (package.from == parent.from && package.to == parent.to)
}
