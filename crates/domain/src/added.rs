//! What an update adds to a project. These names are public.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use shipdiff_assess::findings::Profile;
use shipdiff_base::plural::count;
use shipdiff_comparison::profile;
use utoipa::ToSchema;

use crate::locked_package::LockedPackage;

/// A package that is new to the project, with the new ones that came only with it.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct AddedTree {
    /// Its place among the report's `packages`.
    pub index: usize,
    pub name: String,
    /// How many packages they are together.
    pub packages: usize,
    pub profile: Profile,
}

impl AddedTree {
    pub fn describe(&self) -> String {
        let others = match self.packages - 1 {
            0 => String::new(),
            others => format!("with {} that it brings: ", count(others, "package")),
        };
        others + &profile::describe(&self.profile)
    }
}

/// The largest first. Packages that an upgrade brings each stand by themselves.
pub(super) fn added_trees(packages: &[LockedPackage], heads: &[usize]) -> Vec<AddedTree> {
    let mut trees = BTreeMap::new();
    for (index, package) in packages.iter().enumerate() {
        let Some(own) = &package.facts.profile else { continue };
        let index = if packages[heads[index]].facts.profile.is_some() { heads[index] } else { index };
        let name = packages[index].name.clone();
        let tree = trees.entry(index).or_insert(AddedTree { index, name, packages: 0, profile: Profile::default() });
        tree.packages += 1;
        tree.profile.add(own);
    }
    let mut trees: Vec<_> = trees.into_values().collect();
    trees.sort_by_key(|tree| std::cmp::Reverse(tree.profile.bytes));
    trees
}
