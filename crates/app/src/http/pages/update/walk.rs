//! The packages that a reader has chosen to see, in the order to read them, and the pieces that both views draw.

use crate::http::pages::filters;
use askama::Template;
use shipdiff_analysis::kinds::When;
use shipdiff_assess::{effects::Effect, findings::Outcome};
use shipdiff_domain::{
    address::{Address, line_anchor},
    lock_report::LockReport,
    locked_package::LockedPackage,
    update::StoredUpdate,
};
use shipdiff_lockfile::LockStatus;
use shipdiff_report::{effects::other_files, update_brief::unquoted_effects};

use crate::http::{pages::template::Link, query::Query};

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Filter {
    production: bool,
    direct: bool,
    flagged: bool,
}

impl Filter {
    pub fn of(query: &Query) -> Self {
        let is_set = |key| query.get(key).is_some();
        Self { production: is_set("production"), direct: is_set("direct"), flagged: is_set("flagged") }
    }

    /// What the lockfile does not say hides nothing.
    fn shows(self, package: &LockedPackage) -> bool {
        let is_hidden = (self.production && package.facts.dev == Some(true))
            || (self.direct && package.facts.direct == Some(false))
            || (self.flagged && package.outcome == Outcome::NoFindings);
        !is_hidden
    }

    pub fn page(self, id: &str) -> Address {
        Address::update(id)
            .with_some("production", self.production.then_some(1))
            .with_some("direct", self.direct.then_some(1))
            .with_some("flagged", self.flagged.then_some(1))
    }
}

pub(super) struct Walk<'a> {
    pub update: &'a StoredUpdate,
    pub report: &'a LockReport,
    filter: Filter,
    /// Places among the report's packages: the flagged ones, then those with new effects, then the quiet ones.
    pub order: Vec<usize>,
}

/// A package's title, which leads to its step, with its labels.
#[derive(Template)]
#[template(path = "update/name.html")]
pub(super) struct Name<'a> {
    pub index: usize,
    pub package: &'a LockedPackage,
    pub href: Address,
    pub labels: Vec<String>,
    pub is_ticked: bool,
}

/// A button that ticks packages off, or takes that back.
#[derive(Template)]
#[template(path = "update/tick.html")]
pub(super) struct Tick {
    action: Address,
    packages: String,
    is_ticking: bool,
    text: String,
    is_primary: bool,
}

impl Tick {
    /// Makes it the page's main button, which has a key.
    pub fn primary(self) -> Self {
        Self { is_primary: true, ..self }
    }
}

#[derive(Template)]
#[template(path = "update/effects.html")]
pub(super) struct Effects<'a> {
    listed: Vec<(&'a Effect, Option<String>)>,
    unlisted: usize,
}

impl<'a> Effects<'a> {
    pub fn new(package: &LockedPackage, effects: &[&'a Effect], limit: usize) -> Self {
        let link =
            |effect: &Effect| Some(format!("{}#{}", package.url.as_ref()?, line_anchor(&effect.path, effect.line)));
        let listed = effects.iter().take(limit).map(|effect| (*effect, link(effect))).collect();
        Self { listed, unlisted: effects.len().saturating_sub(limit) }
    }
}

impl<'a> Walk<'a> {
    pub fn new(update: &'a StoredUpdate, report: &'a LockReport, filter: Filter) -> Self {
        let mut order: Vec<_> =
            (0..report.packages.len()).filter(|index| filter.shows(&report.packages[*index])).collect();
        order.sort_by_cached_key(|index| {
            let package = &report.packages[*index];
            let riskiest = unquoted_effects(package).iter().map(|effect| effect.rank()).min();
            // The flagged ones keep the report's order.
            (package.outcome == Outcome::NoFindings).then_some((riskiest.is_none(), riskiest))
        });
        Self { update, report, filter, order }
    }

    pub fn shows(&self, index: usize) -> bool {
        self.filter.shows(&self.report.packages[index])
    }

    pub fn is_ticked(&self, index: usize) -> bool {
        self.update.ticked.contains(&index)
    }

    pub fn brief(&self) -> Address {
        self.filter.page(&self.update.id)
    }

    pub fn step(&self, index: usize) -> Address {
        self.brief().with("package", index)
    }

    /// `3 of 12 ticked off`.
    pub fn tally(&self) -> String {
        let ticked = self.order.iter().filter(|index| self.is_ticked(**index)).count();
        format!("{ticked} of {} ticked off", self.order.len())
    }

    /// Each turns one filter on or off.
    pub fn switches(&self) -> Vec<Link> {
        let filter @ Filter { production, direct, flagged } = self.filter;
        let link = |text, other: Filter, is_on| Link::new(text, other.page(&self.update.id)).current(is_on);
        vec![
            link("All", Filter::default(), filter == Filter::default()),
            link("Production", Filter { production: !production, ..filter }, production),
            link("Direct", Filter { direct: !direct, ..filter }, direct),
            link("Flagged", Filter { flagged: !flagged, ..filter }, flagged),
        ]
    }

    pub fn name(&self, index: usize) -> Name<'a> {
        let package = &self.report.packages[index];
        let status = (package.status != LockStatus::Upgraded).then(|| package.status.to_string());
        let labels = status.into_iter().chain(package.facts.labels()).collect();
        Name { index, package, href: self.step(index), labels, is_ticked: self.is_ticked(index) }
    }

    /// Ticks them off, unless they all are. The reader then goes to `next`.
    pub fn tick(&self, packages: &[usize], what: &str, next: Address) -> Tick {
        let is_ticking = !packages.iter().all(|index| self.is_ticked(*index));
        Tick {
            action: next.below("ticks"),
            packages: packages.iter().map(usize::to_string).collect::<Vec<_>>().join(","),
            is_ticking,
            text: format!("{} {what}", if is_ticking { "Tick off" } else { "Untick" }),
            is_primary: false,
        }
    }
}
