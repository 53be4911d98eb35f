//! What the newer releases of a project's direct dependencies would bring. These names are public.

use serde::Serialize;
use shipdiff_archive::Ecosystem;
use shipdiff_base::plural::count;
use shipdiff_surface::bump::Step;

use crate::{impact::Compatibility, lock_report::LockReport, locked_package::LockedPackage};

#[derive(Serialize)]
pub struct Outdated {
    /// The easy upgrades first, and those that have none last.
    pub dependencies: Vec<Dependency>,
    /// The review of all the upgrades, as `lock` would give it.
    pub review: LockReport,
}

#[derive(Serialize)]
pub struct Dependency {
    pub ecosystem: Ecosystem,
    pub name: String,
    pub lockfile: String,
    /// What the manifest allows.
    pub range: Option<String>,
    pub locked: String,
    pub locked_published: Option<String>,
    /// The highest version in `range`.
    pub wanted: Option<String>,
    pub latest: Option<String>,
    /// The version that was named on the command line.
    pub asked: Option<String>,
    /// The places of its upgrades among the review's packages, the lowest version first.
    pub upgrades: Vec<usize>,
    /// Only for a dependency that was named: the newest version that is not known to break a use.
    pub newest_unbroken: Option<String>,
    /// Why its releases are not known.
    pub error: Option<String>,
}

impl Dependency {
    /// The versions to review, the lowest first.
    pub fn targets(&self) -> Vec<&str> {
        let all = if self.asked.is_some() { [&self.asked, &None] } else { [&self.wanted, &self.latest] };
        let mut targets: Vec<_> =
            all.into_iter().flatten().map(String::as_str).filter(|version| *version != self.locked).collect();
        targets.dedup();
        targets
    }

    /// `wanted, latest`.
    pub fn names_of(&self, version: Option<&str>) -> String {
        let all = [("wanted", &self.wanted), ("latest", &self.latest)].into_iter();
        all.filter(|(_, named)| named.as_deref() == version).map(|(name, _)| name).collect::<Vec<_>>().join(", ")
    }
}

impl Outdated {
    pub fn new(mut dependencies: Vec<Dependency>, review: LockReport) -> Self {
        for dependency in &mut dependencies {
            let place = |version: &str| {
                review.packages.iter().position(|package| {
                    let is_meant = package.name == dependency.name && package.lockfiles.contains(&dependency.lockfile);
                    is_meant
                        && package.from.as_ref() == Some(&dependency.locked)
                        && package.to.as_deref() == Some(version)
                })
            };
            dependency.upgrades = dependency.targets().into_iter().filter_map(place).collect();
        }
        dependencies.sort_by_cached_key(|dependency| {
            let effort = dependency.upgrades.last().map(|index| effort(&review.packages[*index]));
            (effort.is_none(), effort, dependency.name.clone())
        });
        Self { dependencies, review }
    }

    pub fn heading(&self) -> String {
        let newest: Vec<_> =
            self.dependencies.iter().filter_map(|each| Some(&self.review.packages[*each.upgrades.last()?])).collect();
        let all = match self.dependencies.len() {
            1 => "1 direct dependency".to_owned(),
            several => format!("{several} direct dependencies"),
        };
        let with = |answer| newest.iter().filter(|package| package.consequences.compatibility == answer).count();
        let breaking = with(Compatibility::Breaks);
        let doubtful = match with(Compatibility::MayBreak) {
            0 => String::new(),
            some => format!(" and {some} may"),
        };
        let flagged = newest.iter().filter(|package| !package.raises_nothing()).count();
        match newest.len() {
            0 => format!("No upgrade was found for {all}."),
            some => {
                format!(
                    "{} for {all}: {breaking} would break your code{doubtful}, {flagged} to decide.",
                    count(some, "upgrade")
                )
            }
        }
    }
}

fn effort(upgrade: &LockedPackage) -> (Compatibility, bool, bool, Option<Step>) {
    let step = upgrade.from.as_ref().zip(upgrade.to.as_ref()).map(|(from, to)| Step::between(from, to));
    (upgrade.consequences.compatibility, !upgrade.raises_nothing(), step == Some(Step::Major), step)
}
