//! An update's findings as decisions, and its counts. These names are public.

use std::{cmp::Reverse, collections::HashMap};

use serde::{Deserialize, Serialize};
use shipdiff_analysis::kinds::When;
use shipdiff_assess::findings::{Finding, Outcome, Rule, Severity};
use utoipa::ToSchema;

use crate::locked_package::LockedPackage;

/// One decision: the findings above `info`, not accepted, of a package and of those that came only with it.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = FindingGroup)]
pub struct Group {
    /// The place among the report's `packages` of the one that the decision is about.
    #[serde(default)]
    pub index: Option<usize>,
    /// That package's name.
    #[serde(default)]
    pub name: Option<String>,
    /// This and the next three are those of its riskiest finding.
    pub rule: Rule,
    pub severity: Severity,
    pub message: String,
    pub code: Option<String>,
    /// One for each finding, the riskiest first. There is at least one.
    pub packages: Vec<Member>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = GroupMember)]
pub struct Member {
    /// Its place among the report's `packages`.
    pub index: usize,
    /// The finding's place among that package's `findings`.
    #[serde(default)]
    pub finding: Option<usize>,
    pub name: String,
    pub version: Option<String>,
    pub path: Option<String>,
    pub line: Option<usize>,
    pub artifact: Option<String>,
    pub url: Option<String>,
}

/// What a decision says once, and each place that has it.
pub struct Point<'a> {
    pub rule: Rule,
    pub severity: Severity,
    pub message: &'a str,
    pub code: Option<&'a str>,
    pub way: Option<String>,
    pub members: Vec<&'a Member>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = UpdateTotals)]
pub struct Totals {
    /// The changed packages that were not skipped.
    pub packages: usize,
    /// Those of them whose outcome is not `no-findings`.
    pub flagged: usize,
    pub incomplete: usize,
    pub groups: usize,
    /// The findings of each severity that are not accepted.
    pub high: usize,
    pub medium: usize,
    pub info: usize,
    /// Those above `info` that the policy accepts, and the packages that it accepts without a review.
    pub accepted: usize,
    /// The new effects outside tests.
    pub effects: usize,
}

/// The riskiest first. `packages` are in the report's order, and `heads` has the head of each one's family.
pub(super) fn groups_of(packages: &[LockedPackage], heads: &[usize]) -> Vec<Group> {
    let mut open = Vec::new();
    for (index, package) in packages.iter().enumerate() {
        let findings = package.findings.iter().enumerate().filter(|(_, finding)| finding.is_open());
        open.extend(findings.map(|(place, finding)| (index, place, finding)));
    }
    open.sort_by_key(|(_, _, finding)| Rank::of(finding));

    let (mut groups, mut places) = (Vec::new(), HashMap::new());
    for (index, place, finding) in open {
        let Finding { rule, severity, message, code, path, line, artifact, url, .. } = finding.clone();
        let group = *places.entry(heads[index]).or_insert_with(|| {
            let (index, name) = (Some(heads[index]), Some(packages[heads[index]].name.clone()));
            groups.push(Group { index, name, rule, severity, message, code, packages: Vec::new() });
            groups.len() - 1
        });
        let (name, version) = (packages[index].name.clone(), packages[index].to.clone());
        groups[group].packages.push(Member { index, finding: Some(place), name, version, path, line, artifact, url });
    }
    groups
}

/// The fields are compared in this order, and the lowest rank is read first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    severity: Reverse<Severity>,
    is_routine: bool,
    is_not_about_behaviour: bool,
}

impl Rank {
    fn of(finding: &Finding) -> Self {
        use Rule::*;
        let is_about_behaviour = matches!(
            finding.rule,
            HiddenTarget | PayloadRun | SecretSent | NewEffect | NewHost | InstallScript | ObfuscatedCode | Advisory
        );
        Self {
            severity: Reverse(finding.severity),
            is_routine: finding.can_recur(),
            is_not_about_behaviour: !is_about_behaviour,
        }
    }
}

impl Group {
    /// The place among the report's `packages` of the one that heads it.
    pub fn head(&self) -> usize {
        self.index.unwrap_or(self.packages[0].index)
    }

    /// The riskiest first. In a report that an earlier release stored, all members have the group's own finding.
    pub fn points<'a>(&'a self, packages: &'a [LockedPackage]) -> Vec<Point<'a>> {
        let (mut points, mut places) = (Vec::new(), HashMap::new());
        for member in &self.packages {
            let finding = member.finding.and_then(|place| packages[member.index].findings.get(place));
            let said @ (rule, severity, message, code) = match finding {
                Some(finding) => (finding.rule, finding.severity, &*finding.message, finding.code.as_deref()),
                None => (self.rule, self.severity, &*self.message, self.code.as_deref()),
            };
            let place = *places.entry(said).or_insert_with(|| {
                points.push(Point {
                    rule,
                    severity,
                    message,
                    code,
                    way: finding.and_then(Finding::way),
                    members: Vec::new(),
                });
                points.len() - 1
            });
            points[place].members.push(member);
        }
        points
    }
}

impl Totals {
    pub(super) fn of(packages: &[LockedPackage], groups: usize) -> Self {
        let mut totals = Self { packages: packages.len(), groups, ..Self::default() };
        for package in packages {
            totals.flagged += usize::from(package.outcome != Outcome::NoFindings);
            totals.incomplete += usize::from(package.outcome == Outcome::Incomplete);
            totals.effects += package.effects.iter().filter(|effect| effect.when != When::Test).count();
            totals.accepted += usize::from(package.accepted.is_some());
            for finding in &package.findings {
                *match (finding.severity, &finding.accepted) {
                    (Severity::Info, _) => &mut totals.info,
                    (_, Some(_)) => &mut totals.accepted,
                    (Severity::Medium, None) => &mut totals.medium,
                    (Severity::High, None) => &mut totals.high,
                } += 1;
            }
        }
        totals
    }
}
