//! The form on a comparison that picks other versions, or other files of the same ones.

use askama::Template;
use shipdiff_comparison::side::Side;
use shipdiff_registry::{Package, PackageId};

use super::template::Link;
use crate::http::query::Query;

/// How many versions on each side of the chosen one a picker offers. The package's page has them all.
const REACH: usize = 100;
/// How many of those may be prereleases, if the chosen one is. Some packages have one for every night.
const PRERELEASE_REACH: usize = 10;

#[derive(Template)]
#[template(path = "pickers.html")]
pub(super) struct Pickers<'a> {
    from: &'a Side,
    to: &'a Side,
    pickers: [Picker; 2],
}

struct Picker {
    side: &'static str,
    shown: String,
    versions: Vec<Link>,
    files: Vec<Link>,
}

impl<'a> Pickers<'a> {
    pub fn new(from: &'a Side, to: &'a Side, package: Option<&Package>) -> Self {
        let old_package = if from.name == to.name { package } else { None };
        Self { from, to, pickers: [Picker::new("from", from, old_package), Picker::new("to", to, package)] }
    }
}

impl Picker {
    fn new(name: &'static str, side: &Side, package: Option<&Package>) -> Self {
        let releases = package.map_or(&[][..], |package| &package.releases);
        let chosen = releases.iter().position(|release| release.version == side.version);
        let is_offered = |index: &usize| {
            let is_near = |chosen: usize| releases[chosen].prerelease && chosen.abs_diff(*index) <= PRERELEASE_REACH;
            !releases[*index].prerelease || chosen.is_some_and(is_near)
        };
        let middle = chosen.unwrap_or(releases.len());
        let mut near: Vec<_> = (middle..releases.len()).filter(is_offered).take(REACH).collect();
        near.reverse();
        near.extend((0..middle).rev().filter(is_offered).take(REACH));
        let mut versions: Vec<_> = near.into_iter().map(|index| releases[index].version.as_str()).collect();
        if name == "from" {
            versions.push("none");
        }
        if !versions.contains(&side.version.as_str()) {
            versions.insert(0, &side.version);
        }
        let artifacts = chosen.iter().flat_map(|index| &releases[*index].artifacts);
        let mut picks: Vec<_> = artifacts.filter_map(|artifact| artifact.pick.as_ref()).collect();
        picks.extend(side.pick.as_ref().filter(|pick| !picks.contains(pick)));
        let file = |pick: &String| {
            Link::new(pick, format!("{}__{pick}", side.version)).current(Some(pick) == side.pick.as_ref())
        };
        Self {
            side: name,
            shown: side.label(),
            versions: versions
                .into_iter()
                .map(|version| Link::new(version, version).current(version == side.version))
                .collect(),
            files: picks.into_iter().map(file).collect(),
        }
    }
}

/// The old and the new side that a form names. If the reader has picked another file on one side only, the other side
/// names none, and so gets the same kind: nobody wants a wheel against an sdist, unless they are of one release.
pub(super) fn picked<'a>(query: &'a Query, package: &PackageId) -> [Option<&'a str>; 2] {
    let file = |side: &str| {
        query.get(&format!("{side}_file")).filter(|file| Some(package.split_pick(file).0) == query.get(side))
    };
    let is_changed = |side: &str| file(side).is_some() && file(side) != query.get(&format!("{side}_shown"));
    [("from", "to"), ("to", "from")].map(|(side, other)| {
        let follows = is_changed(other) && !is_changed(side) && query.get(side) != query.get(other);
        if follows { query.get(side) } else { file(side).or(query.get(side)) }
    })
}
