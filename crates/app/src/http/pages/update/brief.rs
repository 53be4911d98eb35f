//! The brief of an update, in the sections and the order of the one that `shipdiff lock` prints.

use crate::http::pages::filters;
use std::collections::BTreeSet;

use askama::Template;
use axum::response::Response;
use shipdiff_assess::{
    findings::{Finding, Outcome, Severity},
    spot::Spot,
};
use shipdiff_base::plural::count;
use shipdiff_domain::{
    groups::{Member, Point},
    impact::{Compatibility, Harm},
};
use shipdiff_report::update_brief::unquoted_effects;

use super::policy::Lines;
use super::walk::{Effects, Name, Tick, Walk};
use super::your_code::{Table, Uses};
use crate::http::pages::notes::{self, Notes};
use crate::http::pages::{layout::Visit, template::Link};

/// The rest of a group's packages are folded.
const MAX_OPEN_MEMBERS: usize = 4;
/// The rest are on the package's own step.
const MAX_EFFECTS_A_PACKAGE: usize = 8;

#[derive(Template)]
#[template(path = "update/brief.html")]
struct Brief<'a> {
    walk: &'a Walk<'a>,
    /// To the first package that is not ticked off.
    way_on: Option<Link>,
    hidden: Option<String>,
    table: Table<'a>,
    breaks: Vec<Uses<'a>>,
    deprecations: Vec<Uses<'a>>,
    notes: Vec<(Name<'a>, Notes<'a>)>,
    decisions: Vec<Decision<'a>>,
    unreviewed: Vec<(Name<'a>, &'a String)>,
    effects: Vec<(Name<'a>, Effects<'a>, Tick)>,
    /// With what each is, in words.
    added: Vec<(Name<'a>, String)>,
    accepted: Vec<(Name<'a>, &'a Finding, Option<String>)>,
    /// With the policy's reason.
    accepted_unreviewed: Vec<(Name<'a>, &'a String)>,
    small_changes: Vec<(Name<'a>, &'a String)>,
    quiet: Vec<Name<'a>>,
    tick_quiet: Option<Tick>,
    remarks: Vec<(Name<'a>, &'a String)>,
    unchecked: Vec<String>,
    policy: Lines<'a>,
}

struct Decision<'a> {
    anchor: String,
    is_decided: bool,
    name: Name<'a>,
    points: Vec<Said<'a>>,
    tick: Tick,
}

/// One finding of a decision, and where it is.
struct Said<'a> {
    point: Point<'a>,
    open: Vec<Place<'a>>,
    folded: Vec<Place<'a>>,
}

/// Where one finding of a group is.
#[derive(Template)]
#[template(path = "update/place.html")]
struct Place<'a> {
    name: Name<'a>,
    member: &'a Member,
    href: Option<String>,
    /// Whether it is in the package that heads the decision.
    is_own: bool,
}

pub(super) fn page(walk: &Walk, visit: &Visit) -> Response {
    let added = walk.report.added.iter().filter(|tree| walk.shows(tree.index));
    let mut brief = Brief {
        walk,
        way_on: way_on(walk),
        hidden: hidden(walk),
        table: Table::new(walk),
        breaks: Uses::all(walk, &walk.order, &[Harm::Breaks, Harm::MayBreak]),
        deprecations: Uses::all(walk, &walk.order, &[Harm::Deprecated]),
        notes: Vec::new(),
        decisions: decisions(walk),
        unreviewed: Vec::new(),
        effects: Vec::new(),
        added: added.map(|tree| (walk.name(tree.index), tree.describe())).collect(),
        accepted: Vec::new(),
        accepted_unreviewed: Vec::new(),
        small_changes: Vec::new(),
        quiet: Vec::new(),
        tick_quiet: None,
        remarks: Vec::new(),
        unchecked: unchecked(walk),
        policy: Lines::new(walk.update),
    };
    for &index in &walk.order {
        brief.add_package(index);
    }
    brief
        .effects
        .sort_by_cached_key(|(name, ..)| unquoted_effects(name.package).iter().map(|effect| effect.rank()).min());
    let quiet: Vec<_> = brief.quiet.iter().map(|name| name.index).collect();
    brief.tick_quiet = (!quiet.is_empty())
        .then(|| walk.tick(&quiet, &count(quiet.len(), "package"), walk.brief().with("at", "quiet")));
    visit.page(&walk.title(), &brief)
}

impl Brief<'_> {
    fn add_package(&mut self, index: usize) {
        let (walk, package) = (self.walk, &self.walk.report.packages[index]);
        let name = || walk.name(index);
        self.unreviewed.extend(package.open_error().map(|error| (name(), error)));
        self.accepted_unreviewed.extend(package.accepted.iter().map(|reason| (name(), reason)));
        self.small_changes.extend(package.code.iter().map(|code| (name(), code)));
        self.remarks.extend(package.remarks.iter().map(|remark| (name(), remark)));
        let raised = package.findings.iter().filter(|finding| finding.severity > Severity::Info);
        self.accepted.extend(
            raised
                .filter(|finding| finding.accepted.is_some())
                .map(|finding| (name(), finding, walk.link_to_finding(index, finding))),
        );
        if package.is_direct() {
            self.notes.extend(notes::of_package(package).map(|notes| (name(), notes)));
        }
        let effects = unquoted_effects(package);
        if !effects.is_empty() {
            let what = match package.open_findings().count() {
                0 => "this package".to_owned(),
                findings => format!("this package, with its {}", count(findings, "finding")),
            };
            let tick = walk.tick(&[index], &what, walk.brief().with("at", format!("effects-{index}")));
            self.effects.push((name(), Effects::new(walk, index, &effects, MAX_EFFECTS_A_PACKAGE), tick));
        } else if package.raises_nothing() && package.consequences.compatibility < Compatibility::MayBreak {
            self.quiet.push(name());
        }
    }
}

fn way_on(walk: &Walk) -> Option<Link> {
    let next = *walk.order.iter().find(|index| !walk.is_ticked(**index))?;
    let verb = if walk.update.ticked.is_empty() { "Start" } else { "Go on" };
    Some(Link::new(&format!("{verb} with {}", walk.report.packages[next].name), walk.step(next)))
}

fn hidden(walk: &Walk) -> Option<String> {
    let packages = &walk.report.packages;
    let hidden: Vec<_> = (0..packages.len()).filter(|index| !walk.shows(*index)).collect();
    let flagged = hidden.iter().filter(|index| packages[**index].outcome != Outcome::NoFindings).count();
    (!hidden.is_empty()).then(|| format!("The filter hides {}, {flagged} flagged.", count(hidden.len(), "package")))
}

fn decisions<'a>(walk: &Walk<'a>) -> Vec<Decision<'a>> {
    let mut decisions = Vec::new();
    for (number, group) in walk.report.groups.iter().enumerate() {
        let shown: BTreeSet<_> =
            group.packages.iter().map(|member| member.index).filter(|index| walk.shows(*index)).collect();
        if shown.is_empty() {
            continue;
        }
        let said = |point: Point<'a>| {
            let members = point.members.iter().copied().filter(|member| shown.contains(&member.index));
            let place = |member: &'a Member| Place {
                name: walk.name(member.index),
                member,
                href: link_to_member(walk, member),
                is_own: member.index == group.head(),
            };
            let mut open: Vec<_> = members.map(place).collect();
            let folded = open.split_off(open.len().min(MAX_OPEN_MEMBERS));
            (!open.is_empty()).then_some(Said { point, open, folded })
        };
        let points = group.points(&walk.report.packages).into_iter().filter_map(said).collect();
        let anchor = format!("decision-{}", number + 1);
        let (shown, back) = (Vec::from_iter(shown), walk.brief().with("at", &anchor));
        let findings = shown.iter().map(|index| walk.report.packages[*index].open_findings().count()).sum();
        let what = format!("{}, with {}", count(shown.len(), "package"), count(findings, "finding"));
        decisions.push(Decision {
            anchor,
            is_decided: shown.iter().all(|index| walk.is_ticked(*index)),
            name: walk.name(group.head()),
            points,
            tick: walk.tick(&shown, &what, back),
        });
    }
    decisions
}

/// In a report that an earlier release stored, a member does not say which finding it is.
fn link_to_member(walk: &Walk, member: &Member) -> Option<String> {
    match member.finding.and_then(|place| walk.report.packages[member.index].findings.get(place)) {
        Some(finding) => walk.link_to_finding(member.index, finding),
        None => walk.link_to_code(
            member.index,
            member.url.as_ref(),
            member.path.as_ref().map(|path| Spot::new(path, member.line)),
        ),
    }
}

fn unchecked(walk: &Walk) -> Vec<String> {
    let mut gaps = walk.report.unchecked.clone();
    for package in &walk.report.packages {
        gaps.extend(
            package.consequences.impact_unchecked.iter().map(|gap| format!("Your use of {}: {gap}", package.title())),
        );
    }
    let limited = walk.report.packages.iter().filter(|package| !package.effect_limits.is_empty());
    let limited: Vec<_> = limited.map(|package| package.name.as_str()).collect();
    if !limited.is_empty() {
        gaps.push(format!("The search for effects reached a limit in {}", limited.join(", ")));
    }
    gaps
}
