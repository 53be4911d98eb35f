//! `trust-change`: a stolen token publishes from somewhere else than the project's own pipeline.
//!
//! For example, a release without provenance after one that had it.

use std::hash::Hash;

use crate::findings::{
    Context, Provenance, Rule, Severity,
    evidence::{Evidence, Place},
};

#[derive(PartialEq, Eq, Hash)]
pub(super) enum TrustChange<'a> {
    ProvenanceLost,
    Repository { old: &'a str, new: &'a str },
    Publisher { old: &'a str, new: &'a str },
}

impl Evidence for TrustChange<'_> {
    const RULE: Rule = Rule::TrustChange;

    fn identity(&self) -> impl Eq + Hash {
        self
    }

    fn severity(&self) -> Severity {
        if matches!(self, Self::Publisher { .. }) { Severity::Medium } else { Severity::High }
    }

    fn place(&self, _: &Context) -> Place {
        Place::default()
    }

    fn message(&self) -> String {
        match self {
            Self::ProvenanceLost => "the old release has provenance, and this one has none".to_owned(),
            Self::Repository { old, new } => {
                format!("its provenance names the repository {new}, where the old one named {old}")
            }
            Self::Publisher { old, new } => format!("it was published by {new}, and the old release by {old}"),
        }
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<TrustChange<'a>> {
    let (old, new) = (context.old.published, context.new.published);
    let mut found = Vec::new();
    // A mirror that strips the publisher strips attestations too, so their absence then says nothing.
    let is_known = !new.registry_hosts.is_empty() && (new.publisher.is_some() || old.publisher.is_none());
    match (old.provenance, new.provenance) {
        (Some(_), None) if is_known => found.push(TrustChange::ProvenanceLost),
        (Some(Provenance { repository: Some(old), .. }), Some(Provenance { repository: Some(new), .. }))
            if !old.eq_ignore_ascii_case(new) =>
        {
            found.push(TrustChange::Repository { old, new });
        }
        _ => {}
    }
    if let Some((old, new)) = old.publisher.zip(new.publisher).filter(|(old, new)| old != new) {
        found.push(TrustChange::Publisher { old, new });
    }
    found
}
