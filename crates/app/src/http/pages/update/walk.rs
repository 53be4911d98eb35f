//! The packages that a reader has chosen to see, in the order to read them, and the pieces that both views draw.

use crate::http::pages::filters;
use askama::Template;
use shipdiff_assess::{
    effects::Effect,
    findings::{Finding, Outcome},
    spot::Spot,
};
use shipdiff_domain::{address::Address, lock_report::LockReport, locked_package::LockedPackage, update::StoredUpdate};
use shipdiff_lockfile::LockStatus;
use shipdiff_report::update_brief::unquoted_effects;

use crate::http::{
    pages::{card::Place, evidence::EffectRow, template::Link},
    query::Query,
};

const NAMES_IN_TITLE: usize = 3;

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
    listed: Vec<EffectRow<'a>>,
    unlisted: usize,
}

impl<'a> Effects<'a> {
    pub fn new(walk: &Walk, index: usize, effects: &[&'a Effect], limit: usize) -> Self {
        let row = |effect: &'a Effect| {
            // An update that was stored by an earlier release has no addresses for its effects.
            let url = effect.url.as_ref().or(walk.report.packages[index].url.as_ref());
            let href = walk.link_to_code(index, url, Some(effect.spot()));
            EffectRow { effect, place: href.map(Place::elsewhere) }
        };
        Self {
            listed: effects.iter().copied().take(limit).map(row).collect(),
            unlisted: effects.len().saturating_sub(limit),
        }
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

    /// The lockfile, if its name was sent, and what changed in it.
    pub fn heading(&self) -> String {
        let lockfile = self.report.packages.iter().find_map(|package| package.lockfiles.first());
        self.report.heading() + &lockfile.map(|name| format!(" in {name}")).unwrap_or_default()
    }

    /// For the browser's tab, which shows only the first few words. Most lockfiles have one of a few names.
    pub fn title(&self) -> String {
        let packages = &self.report.packages;
        let lockfile = packages.iter().find_map(|package| package.lockfiles.first());
        let names: Vec<_> = packages.iter().take(NAMES_IN_TITLE).map(|package| package.name.as_str()).collect();
        let more = if packages.len() > names.len() { ", …" } else { "" };
        let names = if names.is_empty() { String::new() } else { format!(" ({}{more})", names.join(", ")) };
        lockfile.map(|name| format!("{name}: ")).unwrap_or_default() + &self.report.heading() + &names
    }

    /// How many packages need a look, and how many of those are not ticked off yet.
    pub fn flagged(&self) -> (usize, usize) {
        let packages = self.report.packages.iter().enumerate();
        let flagged: Vec<_> =
            packages.filter(|(_, it)| it.outcome != Outcome::NoFindings || it.lacks_advisories).collect();
        (flagged.len(), flagged.iter().filter(|(index, _)| !self.is_ticked(*index)).count())
    }

    /// `url`, with the way back to this package.
    pub fn link(&self, index: usize, url: &str) -> String {
        let (page, fragment) = url.split_at(url.find('#').unwrap_or(url.len()));
        let sign = if page.contains('?') { '&' } else { '?' };
        format!("{page}{sign}update={}&package={index}{fragment}", self.update.id)
    }

    pub fn link_to_finding(&self, index: usize, finding: &Finding) -> Option<String> {
        self.link_to_code(index, finding.url.as_ref(), finding.spot())
    }

    /// A report's `url` names a place in a diff after `#`, where only a script can follow. This one needs none.
    pub fn link_to_code(&self, index: usize, url: Option<&String>, spot: Option<Spot>) -> Option<String> {
        let url = url?;
        let page = url.split('#').next().unwrap_or(url);
        let (route, pins) = page.split_once('?').unwrap_or((page, ""));
        let is_diff = !route.contains("/-/") && !pins.contains("path=");
        let (Some(spot), true) = (spot, is_diff) else { return Some(self.link(index, url)) };
        Some(self.link(index, &format!("{route}{}&{pins}", Address::default().to_code(spot))))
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
