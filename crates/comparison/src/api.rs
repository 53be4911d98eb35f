//! What changed in a package's API, as `shipdiff api` and its route give it. These names are public.

use serde::{Deserialize, Serialize};
use shipdiff_analysis::{facts::Facts, release::Release};
use shipdiff_archive::Snapshot;
use shipdiff_assess::manifests::newly_missing_targets;
use shipdiff_base::error::{Error, Result};
use shipdiff_surface::{
    changes::compare,
    definition::{Located, locate},
    impact::{Checked, check},
    notes::ReleaseNotes,
    report::{ApiChange, ApiChanges, ApiOverview},
    unresolved::{Unresolved, unresolved_imports},
};
use shipdiff_usage::Route;
use utoipa::ToSchema;

use crate::{pair::Pair, side::Side};

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ApiReport {
    pub from: Side,
    pub to: Side,
    #[serde(flatten)]
    pub api: ApiChanges,
    /// The entry points and relative imports that newly lead to no file.
    pub unresolved: Vec<Unresolved>,
    pub notes: ReleaseNotes,
}

/// What every comparison says of the API.
#[derive(Default)]
pub(crate) struct Compatibility {
    pub api: Option<ApiOverview>,
    pub notes: ReleaseNotes,
}

impl Pair {
    /// `names` narrows the changes that are listed. The bump is that of all.
    pub fn api(&self, names: &[String], facts: &Facts) -> Result<ApiReport> {
        let (old, new) = self.releases(facts);
        let (mut api, imports) = rayon::join(|| compare(&old, &new, names), || unresolved_imports(&old, &new));
        for name in names {
            // Showing nothing for a mistyped name would read as "it did not change".
            if !api.changes.iter().any(|change| is_named(change, name)) && locate(&new, name).is_none() {
                return Err(Error::not_found(format!("neither release has a module or a name `{name}`")));
            }
        }
        api.changes.retain(|change| names.is_empty() || names.iter().any(|name| is_named(change, name)));
        if !names.is_empty() {
            api.changes.iter_mut().for_each(|change| change.same_as = None);
        }
        let entry_points = newly_missing_targets(&old, &new).into_iter();
        let entry_points = entry_points.map(|missing| Unresolved {
            path: "package.json".into(),
            line: None,
            specifier: missing.target,
        });
        let (from, to) = (self.from.side.clone(), self.to.side.clone());
        Ok(ApiReport {
            from,
            to,
            api,
            unresolved: entry_points.chain(imports).collect(),
            notes: ReleaseNotes::between(&old, &new),
        })
    }

    pub fn definition(&self, name: &str, facts: &Facts) -> Result<Located> {
        let Side { name: package, version, .. } = &self.to.side;
        locate(&self.releases(facts).1, name)
            .ok_or_else(|| Error::not_found(format!("{package} {version} has no name `{name}`")))
    }

    /// What becomes of a project's routes. With `is_removed`, the new side is the release that the project loses.
    pub fn impact(&self, routes: &[Route], is_removed: bool, facts: &Facts) -> Checked {
        let (old, new) = self.releases(facts);
        if is_removed { check(&new, &old, routes) } else { check(&old, &new, routes) }
    }

    /// The new side's notes on the versions after `version`.
    pub fn notes_after(&self, version: &str, facts: &Facts) -> ReleaseNotes {
        let (nothing, new) = (Snapshot::default(), self.releases(facts).1);
        ReleaseNotes::between(&Release::new(new.ecosystem, new.name, version, &nothing, facts), &new)
    }

    pub(crate) fn compatibility<'a>(&self, old: &Release<'a>, new: &Release<'a>) -> Compatibility {
        if old.files.files().is_empty() || self.from.side.is_source() {
            return Compatibility::default();
        }
        Compatibility { api: Some(compare(old, new, &[]).overview()), notes: ReleaseNotes::between(old, new) }
    }
}

/// `wanted` is a module, a name or both, and holds all that is below it.
pub(crate) fn is_named(change: &ApiChange, wanted: &str) -> bool {
    let holds = |outer: &str, inner: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '/']))
    };
    // What is removed takes its members with it.
    let matches =
        |name: &str| holds(wanted, name) || (change.after.is_none() && change.line.is_some() && holds(name, wanted));
    let mut modules = [&change.module].into_iter().chain(&change.also_in);
    match &change.name {
        Some(name) => matches(name) || modules.any(|module| matches(&format!("{module}.{name}"))),
        None => modules.any(|module| holds(wanted, module)),
    }
}
