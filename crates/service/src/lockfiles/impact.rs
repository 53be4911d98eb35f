//! Holds the project's own code against each changed package.

use std::collections::HashMap;

use futures_util::{StreamExt, stream};
use shipdiff_analysis::Way;
use shipdiff_archive::Ecosystem;
use shipdiff_base::{
    error::{Error, Result},
    plural::count,
};
use shipdiff_domain::{impact::Consequences, lock_report::YOUR_CODE, locked_package::LockedPackage};
use shipdiff_surface::{
    bump::Step,
    impact::{Checked, Gap, UseChange, Verdict},
    report::Breaking,
};
use shipdiff_usage::{Import, Route, Usage};
use shipdiff_worker::job::Task;

use super::{
    forwarding::Leg,
    project::Project,
    review::Review,
    reviews::LockReviews,
    uses::{Uses, import_name, npm_certainty},
};
use crate::{archive::Archive, request::Sides};

const CONCURRENT_CHECKS: usize = 3;
/// How many packages deep a name is followed.
const MAX_RE_EXPORTS: usize = 3;
const MAX_NAMED_FILES: usize = 5;
/// Python has these itself, so a package of such a name is a backport, and is not missed.
const STANDARD_MODULES: &str = "argparse asyncio concurrent configparser contextvars dataclasses enum graphlib importlib ipaddress pathlib statistics typing uuid";

/// The project as one package meets it.
#[derive(Clone, Copy)]
struct View<'p> {
    project: &'p Project,
    usage: &'p Usage,
    /// By file, whether it is for the package's lockfiles.
    is_own: &'p [bool],
}

impl LockReviews {
    /// Gives the number of files that were read, or `None` if the project could not be.
    pub(super) async fn check_project(
        &self,
        project: &Project,
        reviews: &mut [Review],
        unchecked: &mut Vec<String>,
    ) -> Option<usize> {
        if reviews.iter().all(|review| review.report.from.is_none() && !review.is_unknown_lockfile) {
            reviews.iter_mut().for_each(|review| review.report.consequences.conclude());
            return Some(0);
        }
        let usage = project.usage(&self.workers).await.as_ref();
        let usage =
            usage.inspect_err(|error| unchecked.push(format!("{YOUR_CODE}it could not be read: {error}"))).ok()?;
        let mut scopes = HashMap::new();
        for LockedPackage { ecosystem, lockfiles, .. } in reviews.iter().map(|review| &review.report) {
            scopes.entry((*ecosystem, lockfiles.clone())).or_insert_with(|| project.code_of(*ecosystem, lockfiles));
        }
        let (all, scopes) = (&*reviews, &scopes);
        let check = |index: usize| async move {
            let package = &all[index].report;
            let view = View { project, usage, is_own: &scopes[&(package.ecosystem, package.lockfiles.clone())] };
            let mut consequences = package.consequences.clone();
            if let Err(error) = self.check_package(&all[index], all, view, &mut consequences).await {
                consequences.impact_unchecked.push(error.to_string());
            }
            consequences.conclude();
            consequences
        };
        let found: Vec<_> = stream::iter(0..all.len()).map(check).buffered(CONCURRENT_CHECKS).collect().await;
        reviews.iter_mut().zip(found).for_each(|(review, consequences)| review.report.consequences = consequences);

        let is_own = |file: usize| scopes.values().any(|scope| scope[file]);
        let path = |file: usize| project.files.files()[file].path.clone();
        let unread = usage.unread.iter().filter(|unread| is_own(unread.file));
        let unread = unread
            .map(|unread| format!("{} ({})", path(unread.file), unread.cause))
            .chain(project.left_out.iter().cloned());
        unchecked.extend(listed(unread.collect(), "could not be read"));
        if reviews.iter().any(|review| may_hide_a_break(&review.report) && review.report.is_direct()) {
            let importers = usage.computed_imports.iter().copied().filter(|file| is_own(*file));
            unchecked.extend(listed(importers.map(path).collect(), "with an import by a computed name"));
        }
        Some(project.count_code() - usage.unread.len())
    }

    async fn check_package(
        &self,
        review: &Review,
        all: &[Review],
        view: View<'_>,
        consequences: &mut Consequences,
    ) -> Result<()> {
        let package = &review.report;
        if review.is_unknown_lockfile {
            return Err(Error::not_found("it is not known what it installs"));
        }
        let is_unchanged = package.from == package.to && package.error.is_none() && consequences.api.is_none();
        if package.from.is_none() || is_unchanged {
            return Ok(());
        }
        if !view.is_own.contains(&true) || (package.to.is_none() && !review.is_last) {
            consequences.uses = Some(0);
            return Ok(());
        }
        let names = match (package.ecosystem, &consequences.api) {
            (Ecosystem::Npm, _) => vec![import_name(&package.name)],
            (Ecosystem::Pypi, Some(api)) => api.imported_as.clone(),
            (Ecosystem::Pypi, None) if package.to.is_none() => {
                return self.check_removed_python(review, all, view, consequences).await;
            }
            (Ecosystem::Pypi, None) => return Err(not_compared()),
        };
        let uses = Uses::pick(view.usage, view.is_own, |import| match package.ecosystem {
            Ecosystem::Npm => npm_certainty(package, import, view.usage, view.project.is_before_update),
            Ecosystem::Pypi => {
                (import.way == Way::Python && names.iter().any(|name| name == top_of(import))).then_some(Breaking::Yes)
            }
        });
        if may_hide_a_break(package) && package.facts.direct != Some(false) {
            consequences.impact_unchecked.extend(unread_mention(view, &names));
        }
        if uses.is_empty() {
            consequences.uses = Some(0);
            return Ok(());
        }
        let checked = match &review.api_pair {
            _ if package.to.is_none() => all_removed(&uses),
            Some(sides) if consequences.api.is_some() => self.follow_through(sides, &uses.routes, all).await?,
            _ => return Err(not_compared()),
        };
        // Only its name tells that an import is this package's, which for these it need not be.
        let is_ambiguous = package.ecosystem == Ecosystem::Pypi || names[0] != package.name;
        let lines = if is_ambiguous {
            uses.count_lines(checked.reached.iter().copied())
        } else {
            uses.count_lines(0..uses.routes.len())
        };
        consequences.uses = Some(lines);
        uses.report(&checked, &view.project.files, may_hide_a_break(package), consequences);
        Ok(())
    }

    /// Only its files say what it was imported as, and another package may now have those modules.
    async fn check_removed_python(
        &self,
        review: &Review,
        all: &[Review],
        view: View<'_>,
        consequences: &mut Consequences,
    ) -> Result<()> {
        let package = &review.report;
        let surest = if view.project.locks_elsewhere(&package.name, &package.lockfiles) {
            Breaking::Maybe
        } else {
            Breaking::Yes
        };
        let is_standard = |import: &Import| STANDARD_MODULES.split(' ').any(|name| name == top_of(import));
        let uses = Uses::pick(view.usage, view.is_own, |import| {
            (import.way == Way::Python && !is_standard(import)).then_some(surest)
        });
        let lost = self.resolver.resolve_one(review.lost.as_ref().ok_or_else(not_compared)?).await?;
        let lost = self.archives.fetch(lost, &None).await?;
        let mut checked = self.follow(&Sides { from: None, to: lost }, &uses.routes, true).await?;
        consequences.uses = Some(uses.count_lines(checked.reached.iter().copied()));
        let others = all.iter().filter(|other| other.report.ecosystem == Ecosystem::Pypi);
        for other in others.filter_map(|other| other.api_pair.as_ref()) {
            if checked.verdicts.is_empty() {
                break;
            }
            let offered = self.follow(&Sides { from: None, to: other.to.clone() }, &uses.routes, true).await?.verdicts;
            checked.verdicts.retain(|verdict| offered.iter().all(|other| other.route != verdict.route));
        }
        checked.verdicts.iter_mut().for_each(|verdict| verdict.detail = REMOVED.to_owned());
        uses.report(&checked, &view.project.files, false, consequences);
        Ok(())
    }

    /// Also through the packages that it re-exports. What comes from one that the update leaves alone has not changed.
    async fn follow_through(&self, sides: &Sides<Archive>, routes: &[Route], all: &[Review]) -> Result<Checked> {
        let (mut whole, mut pending) = (Checked::default(), vec![(sides, Leg::first(routes), 0)]);
        while let Some((sides, leg, depth)) = pending.pop() {
            let Checked { verdicts, gaps, reached } = self.follow(sides, &leg.routes, false).await?;
            let (passed_on, gaps): (Vec<_>, Vec<_>) =
                gaps.into_iter().partition(|gap| !gap.elsewhere.is_empty() && depth < MAX_RE_EXPORTS);
            for Review { report, api_pair, .. } in
                all.iter().filter(|other| other.report.ecosystem == sides.to.choice.package.ecosystem)
            {
                let Some(other) =
                    api_pair.as_ref().filter(|_| report.consequences.api.is_some() && !passed_on.is_empty())
                else {
                    continue;
                };
                let next = leg.next(&passed_on, report);
                pending.extend((!next.routes.is_empty() && report.name != sides.to.choice.package.name).then_some((
                    other,
                    next,
                    depth + 1,
                )));
            }
            whole
                .verdicts
                .extend(verdicts.into_iter().map(|verdict| Verdict { route: leg.origins[verdict.route], ..verdict }));
            whole.gaps.extend(gaps.into_iter().map(|gap| Gap { route: leg.origins[gap.route], ..gap }));
            whole.reached.extend(reached.into_iter().map(|route| leg.origins[route]));
        }
        Ok(whole)
    }

    async fn follow(&self, sides: &Sides<Archive>, routes: &[Route], is_removed: bool) -> Result<Checked> {
        let (task, size) =
            (Task::Impact { routes: routes.to_vec(), is_removed }, self.workers.packed_size(sides).await?);
        self.workers.run_unstored(task, size, || self.workers.load_both(sides)).await
    }
}

const REMOVED: &str = "the update removes the package";

fn not_compared() -> Error {
    Error::not_found("its two releases were not compared")
}

fn top_of(import: &Import) -> &str {
    import.specifier.split('.').next().unwrap_or_default()
}

/// Whether a use that cannot be followed has anything to fear.
fn may_hide_a_break(package: &LockedPackage) -> bool {
    let Some(api) = &package.consequences.api else { return package.from.is_some() };
    api.breaking > 0 || api.bump.given == Step::Major
}

fn all_removed(uses: &Uses) -> Checked {
    let verdict = |(route, import): (_, &Import)| Verdict {
        route,
        argument: None,
        key: None,
        module: import.specifier.clone(),
        name: None,
        change: UseChange::Removed,
        breaking: Breaking::Yes,
        untyped: Breaking::Yes,
        detail: REMOVED.to_owned(),
    };
    Checked { verdicts: uses.imports().map(verdict).collect(), ..Checked::default() }
}

/// Names a file that could not be parsed, and may import the package.
fn unread_mention(view: View, names: &[String]) -> Option<String> {
    if let Some(file) = view.project.left_out.first() {
        return Some(format!("{file} may import it"));
    }
    let forms = |name| [format!("'{name}"), format!("\"{name}"), format!("import {name}"), format!("from {name}")];
    let forms: Vec<_> = names.iter().flat_map(forms).collect();
    let mut files = view
        .usage
        .unread
        .iter()
        .filter(|unread| view.is_own[unread.file])
        .map(|unread| &view.project.files.files()[unread.file]);
    let file = files.find(|file| {
        let text = String::from_utf8_lossy(&file.contents);
        forms.iter().any(|form| text.contains(form))
    })?;
    Some(format!("{} may import it, and could not be read", file.path))
}

fn listed(files: Vec<String>, what: &str) -> Option<String> {
    let (named, rest) = files.split_at(files.len().min(MAX_NAMED_FILES));
    let more = if rest.is_empty() { "" } else { ", …" };
    (!files.is_empty()).then(|| format!("{YOUR_CODE}{} {what}: {}{more}", count(files.len(), "file"), named.join(", ")))
}
