//! `trust-change`: a stolen token publishes from somewhere else than the project's own pipeline.
//!
//! For example, a release without provenance after one that had it.

use std::hash::Hash;

use shipdiff_model::{CheckedProvenance, ProvenanceCause as Cause, ProvenanceStatus};

use crate::findings::{
    context::Context,
    evidence::Evidence,
    finding::{Finding, Rule, Severity},
    place::Place,
    published::Published,
};

#[derive(PartialEq, Eq, Hash)]
pub(super) enum TrustChange<'a> {
    ProvenanceLost,
    Failed(Cause),
    NoLongerVerified(Cause),
    Repository { old: &'a str, new: &'a str },
    RegisteredAnew { repository: &'a str },
    Transferred { old: &'a str, new: &'a str },
    Workflow { old: &'a str, new: &'a str },
    ApprovalLost,
    TrustedPublisher { old: &'a str, new: &'a str },
    Publisher { old: &'a str, new: &'a str },
}

impl Evidence for TrustChange<'_> {
    const RULE: Rule = Rule::TrustChange;

    fn identity(&self) -> impl Eq + Hash {
        self
    }

    fn severity(&self) -> Severity {
        match self {
            Self::Publisher { .. }
            | Self::TrustedPublisher { .. }
            | Self::Workflow { .. }
            | Self::Transferred { .. } => Severity::Medium,
            // An honest release meets these too, when our root is old or the registry is late.
            Self::NoLongerVerified(
                Cause::UnknownLog
                | Cause::UnknownAuthority
                | Cause::UnknownFormat
                | Cause::SignedInFuture
                | Cause::OnlyDecoded
                | Cause::NotServed,
            ) => Severity::Medium,
            _ => Severity::High,
        }
    }

    fn place(&self, _: &Context) -> Place {
        Place::default()
    }

    fn message(&self) -> String {
        match self {
            Self::ProvenanceLost => "the old release has provenance, and this one has none".to_owned(),
            Self::Failed(cause) => format!("its provenance failed verification: {}", cause.reason()),
            Self::NoLongerVerified(cause) => {
                format!("the old release has verified provenance, and this one's is not verified: {}", cause.reason())
            }
            Self::Repository { old, new } => {
                format!("its provenance names the repository {new}, where the old one named {old}")
            }
            Self::RegisteredAnew { repository } => {
                format!("{repository} is another repository than the one that had this name for the old release")
            }
            Self::Transferred { old, new } => format!("its repository has another owner: {old} is now {new}"),
            Self::ApprovalLost => {
                "a person approved the old release before it was published, and nobody this one".to_owned()
            }
            Self::TrustedPublisher { old, new } => {
                format!("it was published under the trusted publisher {new}, and the old release under {old}")
            }
            Self::Workflow { old, new } => format!("it was built by the workflow {new}, and the old release by {old}"),
            Self::Publisher { old, new } => format!("it was published by {new}, and the old release by {old}"),
        }
    }
}

pub(super) fn check<'a>(context: &'a Context) -> Vec<TrustChange<'a>> {
    changes_between(context.old.published, context.new.published)
}

/// What is wrong with a release's provenance, for a comparison that has no earlier release to hold it against.
pub fn assess_provenance(published: Published) -> Vec<Finding> {
    let finding = |change: &TrustChange| Finding {
        severity: change.severity(),
        ..Finding::new(Rule::TrustChange, change.message())
    };
    changes_between(Published::default(), published).iter().map(finding).collect()
}

fn changes_between<'a>(old: Published<'a>, new: Published<'a>) -> Vec<TrustChange<'a>> {
    let mut found = Vec::new();
    // A trusted publisher has the name of a CI service, so adopting one changes the name too.
    if let Some((old_name, new_name)) = old.publisher.zip(new.publisher)
        && old_name != new_name
        && trusted_publisher(new).is_none()
    {
        found.push(TrustChange::Publisher { old: old_name, new: new_name });
    }
    match (old.provenance, new.provenance) {
        (_, Some(CheckedProvenance { status: ProvenanceStatus::Failed, cause: Some(cause), .. })) => {
            found.push(TrustChange::Failed(*cause));
        }
        (Some(_), None) if shows_absence(old, new) => found.push(TrustChange::ProvenanceLost),
        (Some(old), Some(new)) => found.extend(compare(old, new)),
        _ => {}
    }
    found.extend(lost_approval(old, new));
    // A trusted publisher names its repository, so a renamed one needs a new configuration.
    if !old.provenance.zip(new.provenance).is_some_and(|(old, new)| is_renamed(old, new)) {
        found.extend(other_trusted_publisher(old, new));
    }
    found
}

fn compare<'a>(old: &'a CheckedProvenance, new: &'a CheckedProvenance) -> Vec<TrustChange<'a>> {
    let mut found = Vec::from_iter(repository_change(old, new));
    if !old.is_verified() {
        return found;
    }
    if let Some(cause) = new.cause {
        found.push(TrustChange::NoLongerVerified(cause));
    } else if old.builder().is_some() && new.builder().is_none() {
        found.push(TrustChange::NoLongerVerified(Cause::NoBuildStatement));
    } else if found.is_empty() && old.workflow != new.workflow {
        let [old, new] = [old, new].map(|side| side.workflow.as_deref().unwrap_or("(not named)"));
        found.push(TrustChange::Workflow { old, new });
    }
    found
}

/// An address can change hands, so the forge's ids decide where both certificates have them.
fn repository_change<'a>(old: &'a CheckedProvenance, new: &'a CheckedProvenance) -> Option<TrustChange<'a>> {
    let (old_address, new_address) = (old.builder()?, new.builder()?);
    let differ = |old: &Option<String>, new: &Option<String>| old.is_some() && new.is_some() && old != new;
    if is_same_repository(old, new) {
        let is_transferred = differ(&old.owner_id, &new.owner_id);
        return is_transferred.then_some(TrustChange::Transferred { old: old_address, new: new_address });
    }
    match moved(Some(old_address), Some(new_address)) {
        None if differ(&old.repository_id, &new.repository_id) => {
            Some(TrustChange::RegisteredAnew { repository: new_address })
        }
        change => change,
    }
}

/// Each forge numbers its own repositories, so an id says nothing without the host.
fn is_same_repository(old: &CheckedProvenance, new: &CheckedProvenance) -> bool {
    fn identity(provenance: &CheckedProvenance) -> Option<(&str, &str)> {
        let (host, _) = provenance.repository.as_ref()?.split_once("://")?.1.split_once('/')?;
        Some((host, provenance.repository_id.as_ref()?))
    }
    identity(old).is_some() && identity(old) == identity(new)
}

fn is_renamed(old: &CheckedProvenance, new: &CheckedProvenance) -> bool {
    is_same_repository(old, new) && old.repository != new.repository
}

fn lost_approval<'a>(old: Published, new: Published) -> Option<TrustChange<'a>> {
    let is_lost = old.publishing?.is_approved && !new.publishing?.is_approved;
    is_lost.then_some(TrustChange::ApprovalLost)
}

fn other_trusted_publisher<'a>(old: Published<'a>, new: Published<'a>) -> Option<TrustChange<'a>> {
    let (old, new) = (trusted_publisher(old)?, trusted_publisher(new)?);
    (old != new).then_some(TrustChange::TrustedPublisher { old, new })
}

fn trusted_publisher(release: Published<'_>) -> Option<&str> {
    release.publishing?.trusted_publisher.as_deref()
}

/// A mirror that strips the publisher strips attestations too, so their absence then says nothing.
fn shows_absence(old: Published, new: Published) -> bool {
    !new.registry_hosts.is_empty() && (new.publisher.is_some() || old.publisher.is_none())
}

fn moved<'a>(old: Option<&'a str>, new: Option<&'a str>) -> Option<TrustChange<'a>> {
    let (old, new) = old.zip(new)?;
    // A certificate gives an address, where PyPI's own claim is only `owner/name`.
    let path = |address: &'a str| Some(address.split_once("://")?.1.split_once('/')?.1);
    let is_same = match (path(old), path(new)) {
        (Some(path), None) => path.eq_ignore_ascii_case(new),
        (None, Some(path)) => path.eq_ignore_ascii_case(old),
        _ => old.eq_ignore_ascii_case(new),
    };
    (!is_same).then_some(TrustChange::Repository { old, new })
}
