//! What a package as a whole offers and asks for: its commands, engines and peers.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;
use shipdiff_analysis::{manifest::Field, release::Release};
use shipdiff_archive::Ecosystem;
use shipdiff_model::{Range, Version};

use super::listing::Listing;
use crate::report::{ApiChange, Breaking, Change, NameKind};

static NUMBERS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[0-9]+(\.[0-9]+){0,2}").expect("the pattern is valid"));

pub(super) fn compare(old: &Release, new: &Release, listing: &mut Listing) {
    let of_package = |change, breaking, detail: String| ApiChange {
        kind: NameKind::Package,
        ..ApiChange::of_module(new.name, change, breaking, detail)
    };
    let (before, after) = (commands(old), commands(new));
    let removed = before.difference(&after).map(|name| (name, Change::Removed, Breaking::Yes));
    for (name, change, breaking) in
        removed.chain(after.difference(&before).map(|name| (name, Change::Added, Breaking::No)))
    {
        listing.add(ApiChange {
            kind: NameKind::Command,
            ..of_package(change, breaking, format!("the command `{name}` is {change}"))
        });
    }

    for ((field, name), entry) in &new.manifest().entries {
        let what = match field {
            Field::Engine if !matches!(name.as_str(), "os" | "cpu") => name.clone(),
            Field::PeerDependency => format!("the peer {name}"),
            _ => continue,
        };
        let earlier = old.manifest().get(*field, name).map(|entry| entry.value.clone());
        if is_narrower(new.ecosystem, earlier.as_deref().unwrap_or("*"), &entry.value) {
            let was = earlier.as_ref().map(|range| format!(", and not `{range}`")).unwrap_or_default();
            let change =
                of_package(Change::Changed, Breaking::Maybe, format!("it needs {what} `{}`{was}", entry.value));
            listing.add(ApiChange {
                before: earlier,
                after: Some(entry.value.clone()),
                path: Some(entry.path.clone()),
                ..change
            });
        }
    }
}

fn commands(release: &Release) -> BTreeSet<String> {
    if release.ecosystem == Ecosystem::Npm {
        return release.commands().iter().map(|command| command.name.clone()).collect();
    }
    let names = release.manifest().entries.keys().filter(|(field, _)| *field == Field::EntryPoint);
    names.filter_map(|(_, name)| Some(name.split_once("scripts ")?.1.to_owned())).collect()
}

/// Whether `old` allows a version that `new` does not. Only the versions at the edges of either can tell them apart.
fn is_narrower(ecosystem: Ecosystem, old: &str, new: &str) -> bool {
    let (Some(before), Some(after)) = (Range::parse(ecosystem, old), Range::parse(ecosystem, new)) else {
        let allows_the_old_pin =
            Range::parse(ecosystem, new).is_some_and(|range| range.contains(&Version::parse(ecosystem, old)));
        return old != new && !allows_the_old_pin;
    };
    let mut candidates = vec![[0, 0, 1]];
    for found in NUMBERS.find_iter(old).chain(NUMBERS.find_iter(new)) {
        let mut parts = found.as_str().split('.').map(|part| part.parse::<u32>().map_or(0, u64::from));
        let [major, minor, patch] = [(); 3].map(|()| parts.next().unwrap_or(0));
        candidates.extend([[major, minor, patch], [major, minor, patch + 1], [major, minor + 1, 0], [major + 1, 0, 0]]);
    }
    let mut versions =
        candidates.iter().map(|[major, minor, patch]| Version::parse(ecosystem, &format!("{major}.{minor}.{patch}")));
    versions.any(|version| before.contains(&version) && !after.contains(&version))
}
