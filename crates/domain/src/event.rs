//! Something that a watch has seen happen to a package.

use serde::{Deserialize, Serialize};
use shipdiff_analysis::kinds::When;
use shipdiff_archive::Ecosystem;
use shipdiff_assess::{
    effects::Effect,
    findings::{Finding, Outcome, Severity},
};
use shipdiff_base::clock;
use shipdiff_comparison::source_report::SourceReport;
use shipdiff_model::CheckedProvenance;
use shipdiff_registry::{Digest, PackageId};
use shipdiff_surface::report::ApiOverview;
use url::Url;
use utoipa::ToSchema;

use crate::{
    address::{Address, absolute},
    inbox::{EventState, Flagged},
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub enum EventType {
    #[serde(rename = "release.published")]
    Published,
    #[serde(rename = "release.removed")]
    Removed,
    /// A removed version is listed again.
    #[serde(rename = "release.restored")]
    Restored,
    #[serde(rename = "release.yanked")]
    Yanked,
    #[serde(rename = "release.deprecated")]
    Deprecated,
    #[serde(rename = "artifact.added")]
    ArtifactAdded,
    #[serde(rename = "artifact.changed")]
    ArtifactChanged,
    #[serde(rename = "tag.moved")]
    TagMoved,
    /// Sent only on request, and never stored.
    #[serde(rename = "watch.test")]
    Test,
}

impl std::fmt::Display for EventType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Stored as JSON, so a new field needs a default.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Event {
    /// Rises with each event.
    pub id: i64,
    /// Unique across installations. A delivery's `webhook-id` is made from it.
    pub uid: String,
    pub r#type: EventType,
    /// When the change was noticed.
    pub timestamp: String,
    pub ecosystem: Ecosystem,
    pub name: String,
    pub version: String,
    /// The version that it was compared with, or that the tag pointed to.
    pub previous: Option<String>,
    pub tag: Option<String>,
    /// Of several reviewed files, the one with the most severe finding.
    pub artifact: Option<String>,
    pub digest: Option<Digest>,
    /// Null where there is no new archive to review.
    pub outcome: Option<Outcome>,
    pub findings: Vec<Finding>,
    /// The riskiest of the release's new effects.
    #[serde(default)]
    pub effects: Vec<Effect>,
    /// How the API changed since `previous`. Null where there is nothing to compare.
    #[serde(default)]
    pub api: Option<ApiOverview>,
    /// That of `artifact`, when the event was made. Null if the registry listed none.
    #[serde(default)]
    pub provenance: Option<CheckedProvenance>,
    /// Present only if a watch of the package asks for the check against its repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceReport>,
    /// The publisher's reason for a yank or a deprecation, or that a removal is a quarantine.
    pub message: Option<String>,
    pub url: String,
    /// The watched name or pattern that this new package's name is one slip away from.
    #[serde(default)]
    pub resembles: Option<String>,
    /// What was flagged in earlier releases and is still there. Each is among the `findings` too.
    #[serde(default)]
    pub still_flagged: Vec<Flagged>,
    /// That of its worst finding. A removal, a return and a yank are `medium`.
    #[serde(default = "lowest_severity")]
    pub severity: Severity,
    /// One that needs nothing is `resolved` from the start, and has no `resolved_at`.
    #[serde(default)]
    pub state: EventState,
    /// What was said when it was resolved.
    #[serde(default)]
    pub note: Option<String>,
    #[serde(default)]
    pub resolved_at: Option<String>,
}

fn lowest_severity() -> Severity {
    Severity::Info
}

impl Event {
    pub fn new(r#type: EventType, package: &PackageId, version: &str) -> Self {
        Self {
            id: 0,
            uid: format!("{:032x}", fastrand::u128(..)),
            r#type,
            timestamp: clock::rfc3339(clock::now()),
            ecosystem: package.ecosystem,
            name: package.name.clone(),
            version: version.to_owned(),
            previous: None,
            tag: None,
            artifact: None,
            digest: None,
            outcome: None,
            findings: Vec::new(),
            effects: Vec::new(),
            api: None,
            provenance: None,
            source: None,
            message: None,
            url: Address::package(package.ecosystem, &package.name).to_string(),
            resembles: None,
            still_flagged: Vec::new(),
            severity: lowest_severity(),
            state: EventState::Resolved,
            note: None,
            resolved_at: None,
        }
    }

    pub fn package(&self) -> PackageId {
        PackageId::unchecked(self.ecosystem, self.name.clone())
    }

    /// Sets the severity and the state that it has when it is stored.
    pub fn triaged(self) -> Self {
        let is_unsettling = matches!(self.r#type, EventType::Removed | EventType::Restored | EventType::Yanked);
        let least = if is_unsettling { Severity::Medium } else { Severity::Info };
        let severity = self.findings.iter().map(|finding| finding.severity).fold(least, Severity::max);
        let state = if severity > Severity::Info { EventState::Open } else { EventState::Resolved };
        Self { severity, state, ..self }
    }

    /// Links are stored without a host, so that they survive a change of address.
    pub fn with_base(self, base: &Url) -> Self {
        Self { url: absolute(Some(base), &self.url), ..self }
    }

    /// A threshold never holds back what could not be reviewed, a removal, a return or a changed archive.
    pub fn passes(&self, threshold: Option<Severity>) -> bool {
        if matches!(self.r#type, EventType::Removed | EventType::Restored | EventType::ArtifactChanged)
            || self.outcome == Some(Outcome::Incomplete)
        {
            return true;
        }
        match threshold {
            None | Some(Severity::Info) => true,
            Some(threshold) => self.findings.iter().any(|finding| finding.severity >= threshold),
        }
    }

    /// What happened and what the review made of it, in one line of package text.
    pub fn title(&self) -> String {
        let outcome = self.outcome.map(|outcome| format!(": {}", outcome.to_string().replace('-', " ")));
        let severity = (self.severity > Severity::Info).then(|| format!("[{}] ", self.severity));
        severity.unwrap_or_default() + &self.headline() + &outcome.unwrap_or_default()
    }

    /// What happened.
    pub fn headline(&self) -> String {
        let (artifact, tag) = (self.artifact.as_deref().unwrap_or_default(), self.tag.as_deref().unwrap_or_default());
        let what = match self.r#type {
            EventType::Published => "was published".to_owned(),
            EventType::Removed => "was removed".into(),
            EventType::Restored => "is back after its removal".into(),
            EventType::Yanked => "was yanked".into(),
            EventType::Deprecated => "was deprecated".into(),
            EventType::ArtifactAdded => format!("gained {artifact}"),
            EventType::ArtifactChanged => format!("has other bytes in {artifact}"),
            EventType::TagMoved => format!("is now tagged {tag}"),
            EventType::Test => "is watched, and this is a test".into(),
        };
        format!("{} {} {what}", self.name, self.version)
    }

    /// The event's own page. A removed release has no other that says what became of it.
    pub fn page(&self) -> String {
        format!("/events/{}", self.uid)
    }

    /// The message, the API, the findings, the effects and the provenance, a line each. What is only `info` comes last.
    pub fn details(&self) -> impl Iterator<Item = String> {
        let (raised, notes) =
            self.findings.split_at(self.findings.partition_point(|finding| finding.severity > Severity::Info));
        let effects = self.effects.iter().filter(|effect| effect.when != When::Test).map(effect_line);
        self.message
            .clone()
            .into_iter()
            .chain(self.api.iter().map(|api| format!("API: {}", api.headline())))
            .chain(raised.iter().map(finding_line))
            .chain(self.source.iter().map(SourceReport::headline))
            .chain(effects)
            .chain(self.provenance.iter().map(CheckedProvenance::describe))
            .chain(notes.iter().map(finding_line))
    }
}

fn finding_line(finding: &Finding) -> String {
    let place = finding.place().map(|place| format!(" ({place})")).unwrap_or_default();
    format!("{} {}: {}{place}", finding.severity, finding.rule, finding.message)
}

fn effect_line(effect: &Effect) -> String {
    let detail: String = effect.unseen_detail().map(|detail| format!(" = {detail}")).collect();
    format!("new {}{detail} ({}) {}", effect.title(), effect.place(), effect.code).trim_end().to_owned()
}
