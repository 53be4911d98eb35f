//! The review of one package, while it is being made.

use std::collections::BTreeSet;

use shipdiff_assess::findings::{Finding, Outcome, Rule, Severity};
use shipdiff_base::error::Error;
use shipdiff_domain::impact::Consequences;
use shipdiff_domain::{locked_package::LockedPackage, package_facts::PackageFacts, policy::Seen};
use shipdiff_lockfile::{Change, Concern, Fault, Locked, Source};
use shipdiff_registry::advisories::Query;

use super::gaps::Gaps;
use crate::{
    archive::Archive,
    request::{Sides, Target},
};

/// The review of one change.
pub struct Review {
    pub report: LockedPackage,
    pub compared: Vec<Sides<Archive>>,
    /// The pair that stands for its API.
    pub api_pair: Option<Sides<Archive>>,
    /// Whether it is removed, and no other version of it stays.
    pub is_last: bool,
    /// Whether it stands for a whole lockfile, of which it is not known what it installs.
    pub is_unknown_lockfile: bool,
    /// For one that is removed, its release, if the registry may be asked for that.
    pub lost: Option<Target>,
    /// Whether nothing of it is installed on the machines.
    pub is_skipped: bool,
    /// What to ask of the advisories, if it is a release of a registry.
    pub query: Option<Query>,
    pub gaps: Gaps,
    /// Those of the change that the registry has not explained.
    pub concerns: Vec<Concern>,
    /// What accepting it accepts.
    pub seen: Seen,
    /// The files that the lock allows, also those that the machines do not install.
    pub allowed_files: BTreeSet<String>,
    pub node_fault: Option<Error>,
}

impl Review {
    /// With what the lockfiles alone show.
    pub fn new(change: &Change) -> Self {
        let mut seen = Seen::default();
        if let Some(to) = &change.to {
            seen.files.extend(to.pins());
            seen.besides.extend(to.alterations());
            seen.besides.extend(change.concerns.iter().filter_map(Concern::fingerprint));
        }
        Self {
            report: blank_report(change),
            compared: Vec::new(),
            api_pair: None,
            is_last: change.is_last,
            is_unknown_lockfile: change
                .to
                .as_ref()
                .is_some_and(|to| matches!(to.source, Source::Fault(Fault::Empty { .. } | Fault::Unreadable(_)))),
            lost: None,
            is_skipped: false,
            query: None,
            gaps: Gaps::default(),
            concerns: change.concerns.clone(),
            seen,
            allowed_files: BTreeSet::new(),
            node_fault: None,
        }
    }

    /// Raises what the lockfile says besides the release's bytes. `fingerprint` makes that part of what is accepted.
    pub fn raise_mismatch(&mut self, severity: Severity, message: String, fingerprint: String) {
        self.report.findings.push(Finding { severity, ..Finding::new(Rule::LockMismatch, message) });
        self.seen.besides.insert(fingerprint);
    }

    pub fn state_digests(&mut self, is_release: bool) {
        let mut ways = vec![self.seen.clone()];
        if !self.allowed_files.is_empty() {
            ways.push(Seen { files: self.allowed_files.clone(), ..self.seen.clone() });
        }
        // Accepting a release that could not be read says nothing of what a later review finds in it, or in more of it.
        if is_release && self.report.error.is_some() {
            let read = self.compared.iter().map(|sides| format!("read {}", sides.to.digest));
            let mut unreviewed = ways.clone();
            unreviewed.iter_mut().for_each(|seen| seen.besides.extend(read.clone().chain(["unreviewed".into()])));
            ways.splice(..0, unreviewed);
        }
        let mut digests = ways.iter().map(Seen::digest);
        self.report.digest = digests.next();
        self.report.wider_digests = digests.collect();
    }
}

pub fn blank_report(change: &Change) -> LockedPackage {
    let mut facts = PackageFacts::default();
    facts.set_role(change.role.clone());
    LockedPackage {
        ecosystem: change.package.ecosystem,
        name: change.package.name.clone(),
        from: change.from.as_deref().map(version_label),
        to: change.to.as_deref().map(version_label),
        status: change.status,
        outcome: Outcome::NoFindings,
        findings: Vec::new(),
        effects: Vec::new(),
        effect_limits: Vec::new(),
        facts,
        consequences: Consequences::default(),
        lockfiles: Vec::from_iter((!change.lockfile.is_empty()).then(|| change.lockfile.clone())),
        command: None,
        sizes: None,
        code: None,
        error: None,
        retryable: false,
        accepted: None,
        digest: None,
        lacks_advisories: false,
        wider_digests: Vec::new(),
        is_unpinned: false,
        url: None,
        artifacts: Vec::new(),
        skipped_artifacts: Vec::new(),
        remarks: change.remarks.clone(),
        number: 0,
    }
}

fn version_label(locked: &Locked) -> String {
    if locked.version.is_empty() { locked.source.to_string() } else { locked.version.clone() }
}
