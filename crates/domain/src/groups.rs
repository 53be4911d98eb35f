//! An update's findings as decisions, and its counts. These names are public.

use std::{cmp::Reverse, collections::HashMap};

use serde::{Deserialize, Serialize};
use shipdiff_analysis::kinds::When;
use shipdiff_assess::findings::{Finding, Outcome, Rule, Severity, Topic};
use utoipa::ToSchema;

use crate::locked_package::LockedPackage;

/// One decision: the findings above `info`, not accepted, with the same rule and evidence.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = FindingGroup)]
pub struct Group {
    pub rule: Rule,
    pub severity: Severity,
    pub message: String,
    pub code: Option<String>,
    /// There is at least one.
    pub packages: Vec<Member>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = GroupMember)]
pub struct Member {
    /// Its place among the report's `packages`.
    pub index: usize,
    pub name: String,
    pub version: Option<String>,
    pub path: Option<String>,
    pub line: Option<usize>,
    pub artifact: Option<String>,
    pub url: Option<String>,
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

#[derive(PartialEq, Eq, Hash)]
enum Evidence<'a> {
    RebuiltBinaries,
    Dependency(&'a str),
    /// The sentence alone may not tell one package's from another's, as "this file changes" does not.
    Stated {
        message: &'a str,
        code: Option<&'a str>,
        file_name: Option<&'a str>,
    },
}

impl<'a> Evidence<'a> {
    fn of(finding: &'a Finding) -> Self {
        match &finding.topic {
            Some(Topic::RebuiltBinaries { .. } | Topic::OpaqueBinaries { .. }) => Self::RebuiltBinaries,
            Some(Topic::Dependency { name }) => Self::Dependency(name),
            _ => {
                let path =
                    finding.path.as_deref().filter(|_| finding.code.is_none() && finding.rule != Rule::NewBinary);
                let file_name = path.and_then(|path| path.rsplit('/').next());
                Self::Stated { message: &finding.message, code: finding.code.as_deref(), file_name }
            }
        }
    }
}

/// The riskiest first. `packages` are in the report's order.
pub(super) fn groups_of(packages: &[LockedPackage]) -> Vec<Group> {
    let (mut groups, mut places) = (Vec::<(Rank, Group)>::new(), HashMap::new());
    for (index, package) in packages.iter().enumerate() {
        for finding in package.open_findings() {
            let place = *places.entry((finding.rule, finding.severity, Evidence::of(finding))).or_insert_with(|| {
                groups.push((Rank::of(finding), Group::empty(finding)));
                groups.len() - 1
            });
            let Finding { path, line, artifact, url, .. } = finding.clone();
            let (name, version) = (package.name.clone(), package.to.clone());
            groups[place].1.packages.push(Member { index, name, version, path, line, artifact, url });
        }
    }
    groups.sort_by_key(|(rank, _)| *rank);
    groups.into_iter().map(|(_, group)| group).collect()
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
    fn empty(finding: &Finding) -> Self {
        let message = match Evidence::of(finding) {
            Evidence::RebuiltBinaries => {
                "binaries are rebuilt, and their imports and addresses show no new effect".to_owned()
            }
            _ => finding.message.clone(),
        };
        Self {
            rule: finding.rule,
            severity: finding.severity,
            message,
            code: finding.code.clone(),
            packages: Vec::new(),
        }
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
