//! What a rule yields, and how that becomes a finding.

use std::{collections::BTreeMap, hash::Hash};

use foldhash::HashSet;

use super::{
    context::Context,
    finding::{Finding, Rule, Severity},
    place::Place,
    topic::Topic,
};

/// A rule's further findings are counted, not listed.
const MAX_PER_RULE: usize = 50;

pub(super) trait Evidence {
    const RULE: Rule;

    /// Two pieces of evidence with one identity are one finding, and one that the old release has too is not new.
    fn identity(&self) -> impl Eq + Hash;

    fn severity(&self) -> Severity {
        Self::RULE.severity()
    }

    fn place(&self, context: &Context) -> Place;

    fn topic(&self) -> Option<Topic> {
        None
    }

    /// The sentence. It is written last, and nothing reads it but people.
    fn message(&self) -> String;
}

/// Those of `new` that `old` does not have.
pub(super) fn new_since<E: Evidence>(old: &[E], new: Vec<E>) -> Vec<E> {
    let known: HashSet<_> = old.iter().map(E::identity).collect();
    let is_new: Vec<bool> = new.iter().map(|evidence| !known.contains(&evidence.identity())).collect();
    drop(known);
    new.into_iter().zip(is_new).filter_map(|(evidence, is_new)| is_new.then_some(evidence)).collect()
}

pub(super) fn findings<E: Evidence>(evidence: &[E], context: &Context) -> Vec<Finding> {
    let mut seen = HashSet::default();
    let mut by_severity: BTreeMap<Severity, Vec<&E>> = BTreeMap::new();
    for evidence in evidence.iter().filter(|evidence| seen.insert(E::identity(evidence))) {
        by_severity.entry(evidence.severity()).or_default().push(evidence);
    }
    let mut findings = Vec::new();
    for (severity, group) in by_severity {
        let (listed, rest) = group.split_at(group.len().min(MAX_PER_RULE));
        for evidence in listed {
            let Place { path, line, column, code, reached_by } = evidence.place(context);
            findings.push(Finding {
                severity,
                path,
                line,
                column,
                code,
                reached_by,
                topic: evidence.topic(),
                ..Finding::new(E::RULE, evidence.message())
            });
        }
        if !rest.is_empty() {
            let message = format!("{} more like these are not listed", rest.len());
            findings.push(Finding { severity, ..Finding::new(E::RULE, message) });
        }
    }
    findings
}
