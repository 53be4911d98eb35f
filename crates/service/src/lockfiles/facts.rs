//! What the registry and the advisories say of an update's packages, and what they leave unsaid.

use std::collections::BTreeMap;

use shipdiff_analysis::manifest::Field;
use shipdiff_assess::findings::{Finding, Profile, Rule, Severity, Topic};
use shipdiff_base::plural::count;
use shipdiff_comparison::{
    assessed::Assessed,
    source_report::{Basis, SourceReport},
};
use shipdiff_domain::{lock_report::AdvisoryCheck, locked_package::LockedPackage, package_facts::LicenseChange};
use shipdiff_model::ProvenanceStatus;
use shipdiff_registry::advisories::{Advisories, Advisory, Answer, Rating};

use super::{gaps::Gaps, review::Review};
use crate::{archive::Archive, request::Sides};

const MAX_NAMES: usize = 3;

/// A sentence for each kind of gap.
pub(super) fn describe_gaps(reviews: &[Review]) -> Vec<String> {
    let sentence = |has_gap: fn(&Gaps) -> bool, what: &str, why: &str| {
        let names: Vec<_> =
            reviews.iter().filter(|review| has_gap(&review.gaps)).map(|review| review.report.name.clone()).collect();
        (!names.is_empty()).then(|| format!("{what} of {}: {why}.", listed(names)))
    };
    let sentences = [
        sentence(|gaps| gaps.date, "The age", "the registry gives no date"),
        sentence(|gaps| gaps.publisher, "The publisher", "the registry names none"),
        sentence(|gaps| gaps.provenance, "The provenance", "the registry has no signed record of where it was built"),
        sentence(
            |gaps| gaps.provenance_of_some_files,
            "The provenance of some files",
            "the registry has no signed record of where they were built",
        ),
    ];
    let of_registry = sentences.into_iter().flatten().chain(describe_unverified(reviews));
    describe_rebuilt(reviews).into_iter().chain(of_registry).chain(describe_source_gaps(reviews)).collect()
}

/// A sentence for each reason that provenance could not be checked. One that failed was checked, and is a finding.
fn describe_unverified(reviews: &[Review]) -> Vec<String> {
    let mut by_reason: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for Review { report, .. } in reviews {
        if let Some(provenance) = &report.facts.provenance
            && let Some(reason) = &provenance.reason
            && provenance.status != ProvenanceStatus::Failed
        {
            by_reason.entry(reason).or_default().push(report.name.clone());
        }
    }
    by_reason.into_iter().map(|(reason, names)| format!("The provenance of {}: {reason}.", listed(names))).collect()
}

pub(super) fn note_provenance(compared: &[Sides<Archive>], report: &mut LockedPackage, gaps: &mut Gaps) {
    let attested = compared.iter().filter_map(|sides| sides.to.provenance());
    report.facts.provenance = attested.min_by_key(|provenance| provenance.status).cloned();
    gaps.provenance_of_some_files = !gaps.provenance && compared.iter().any(|sides| sides.to.provenance().is_none());
}

/// What the checks against repositories left open.
fn describe_source_gaps(reviews: &[Review]) -> Vec<String> {
    let sources =
        || reviews.iter().filter_map(|review| Some((&review.report.name, review.report.facts.source.as_ref()?)));
    let mut by_gap: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (name, gap) in sources().filter_map(|(name, source)| Some((name, source.gap.as_ref()?))) {
        by_gap.entry(gap).or_default().push(name.clone());
    }
    let mut sentences: Vec<_> =
        by_gap.into_iter().map(|(gap, names)| format!("The source of {}: {gap}.", listed(names))).collect();
    let with = |is_meant: fn(&SourceReport) -> bool| {
        let names: Vec<_> = sources().filter(|(_, source)| is_meant(source)).map(|(name, _)| name.clone()).collect();
        (!names.is_empty()).then(|| listed(names))
    };
    let built = with(|source| source.counts.built > 0);
    sentences.extend(built.map(|names| format!("That the built files of {names} follow from their sources.")));
    let claimed = with(|source| source.origin.as_ref().is_some_and(|origin| origin.basis != Basis::Attested));
    sentences.extend(
        claimed.map(|names| format!("The commit of {names}: no verified provenance names it, so it is only a claim.")),
    );
    sentences
}

/// `a and b`, or a count if there are more than a few.
fn listed(mut names: Vec<String>) -> String {
    if names.len() > MAX_NAMES {
        return count(names.len(), "package");
    }
    names.sort();
    names.dedup();
    match names.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

/// The sizes are those of a wheel, if there is one.
pub(super) fn profile_of(compared: &[Sides<Archive>], assessed: &[Assessed]) -> Option<Profile> {
    let mut archives: Vec<_> = compared.iter().zip(assessed).collect();
    archives.sort_by_key(|(sides, _)| !sides.to.file_name().ends_with(".whl"));
    let mut profiles = archives.into_iter().filter_map(|(_, found)| found.profile.as_ref());
    let mut profile = profiles.next()?.clone();
    profiles.for_each(|other| profile.absorb(other));
    Some(profile)
}

/// Nobody reads machine code, and most releases that have any rebuild it.
fn describe_rebuilt(reviews: &[Review]) -> Vec<String> {
    let sentence = |is_meant: fn(&Topic) -> bool, why: &str| {
        let has_it = |report: &&LockedPackage| report.findings.iter().filter_map(|it| it.topic.as_ref()).any(is_meant);
        let names: Vec<_> =
            reviews.iter().map(|review| &review.report).filter(has_it).map(|it| it.name.clone()).collect();
        (!names.is_empty()).then(|| format!("The rebuilt binaries of {}: {why}.", listed(names)))
    };
    let rebuilt = sentence(
        |topic| matches!(topic, Topic::RebuiltBinaries { .. }),
        "they name no new system function or address, but their machine code is not read",
    );
    let opaque = sentence(
        |topic| matches!(topic, Topic::OpaqueBinaries { .. }),
        "they do not list the system functions that they use, as is usual for static and Go binaries",
    );
    opaque.into_iter().chain(rebuilt).collect()
}

/// Against nothing, every licence would be a change.
pub(super) fn note_license(assessed: &Assessed, has_baseline: bool, report: &mut LockedPackage) {
    let change = assessed.manifest.iter().find(|change| change.field == Field::License);
    if let Some(change) = change.filter(|_| has_baseline && report.facts.license.is_none()) {
        let license = LicenseChange { from: change.old.clone(), to: change.new.clone() };
        // The brief lists a quiet package without its labels.
        report.remarks.push(license.describe());
        report.facts.license = Some(license);
    }
}

/// Adds to `unchecked` what could not be looked up.
pub(super) async fn check_advisories(
    source: Option<&Advisories>,
    reviews: &mut [Review],
    unchecked: &mut Vec<String>,
) -> AdvisoryCheck {
    let (mut reports, mut queries) = (Vec::new(), Vec::new());
    for Review { report, query, .. } in reviews {
        if let Some(query) = query.take() {
            reports.push(report);
            queries.push(query);
        }
    }
    let answers = match source {
        None => {
            let sentence = "Advisories: known vulnerabilities are looked up only with `--advisories osv`.";
            unchecked.extend((!queries.is_empty()).then(|| sentence.to_owned()));
            return AdvisoryCheck::NotAsked;
        }
        Some(_) if queries.is_empty() => return AdvisoryCheck::Checked,
        Some(source) => source.look_up(queries).await,
    };
    match answers {
        Ok(answers) => record_answers(reports, answers, unchecked),
        Err(error) => {
            unchecked.push(format!("Advisories: {error}."));
            reports.into_iter().for_each(|report| report.lacks_advisories = true);
            AdvisoryCheck::Failed
        }
    }
}

fn record_answers(
    reports: Vec<&mut LockedPackage>,
    answers: Vec<Answer>,
    unchecked: &mut Vec<String>,
) -> AdvisoryCheck {
    let (mut private, mut doubtful) = (Vec::new(), Vec::new());
    for (report, answer) in reports.into_iter().zip(answers) {
        match answer {
            Answer::Found(advisories) => {
                // A flaw that the old version had too is no news, but more malware is never acceptable.
                let is_raised = |advisory: &&Advisory| advisory.introduced || advisory.malware;
                report.findings.extend(advisories.iter().filter(is_raised).map(finding));
                report.facts.advisories = Some(advisories);
            }
            Answer::Private => private.push(report.name.clone()),
            Answer::MaybePrivate => {
                report.lacks_advisories = true;
                doubtful.push(report.name.clone());
            }
        }
    }
    if !private.is_empty() {
        unchecked
            .push(format!("Advisories of {}: a name that is not known to be public is never sent.", listed(private)));
    }
    if doubtful.is_empty() {
        return AdvisoryCheck::Checked;
    }
    unchecked.push(format!(
        "Advisories of {}: the registry may hold private packages, so no name was sent. Give --advisories a downloaded copy.",
        listed(doubtful)
    ));
    AdvisoryCheck::Failed
}

fn finding(advisory: &Advisory) -> Finding {
    let (severity, kind) = match advisory.severity {
        _ if advisory.malware => (Severity::High, "malware".to_owned()),
        Some(rating @ (Rating::High | Rating::Critical)) => (Severity::High, rating.to_string()),
        Some(rating @ Rating::Moderate) => (Severity::Medium, rating.to_string()),
        Some(rating @ Rating::Low) => (Severity::Info, rating.to_string()),
        None => (Severity::Medium, "not rated".to_owned()),
    };
    let fix = advisory.fixed.as_ref().map(|version| format!(", fixed in {version}")).unwrap_or_default();
    let message = format!("{} ({kind}{fix}): {}", advisory.id, advisory.summary);
    let topic = Some(Topic::Advisory { id: advisory.id.clone() });
    Finding { severity, topic, ..Finding::new(Rule::Advisory, message.trim_end_matches([':', ' '])) }
}

/// An update may have thousands of packages, and people read the notes of their own.
const MAX_NOTES_BYTES: usize = 32 << 10;
const MAX_TRANSITIVE_NOTES_BYTES: usize = 4 << 10;

/// Gives the pair whose API stands for the release. A wheel says what is installed, and its sdist often has the changelog.
pub fn note_api(
    compared: &[Sides<Archive>],
    assessed: &[Assessed],
    report: &mut LockedPackage,
) -> Option<Sides<Archive>> {
    let is_sdist = |sides: &Sides<Archive>| !sides.to.file_name().ends_with(".whl");
    let (sides, found) =
        compared.iter().zip(assessed).min_by_key(|(sides, found)| (found.api.is_none(), is_sdist(sides)))?;
    if let Some(api) = &found.api {
        let with_notes = assessed.iter().find(|other| !other.notes.sections.is_empty()).unwrap_or(found);
        let room = if report.facts.direct == Some(false) { MAX_TRANSITIVE_NOTES_BYTES } else { MAX_NOTES_BYTES };
        report.consequences.notes = Some(with_notes.notes.clone().within(room));
        (report.consequences.bump, report.consequences.api) = (Some(api.bump), Some(api.clone()));
    }
    Some(sides.clone())
}
