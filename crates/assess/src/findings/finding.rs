use serde::{Deserialize, Serialize};
use shipdiff_syntax::secrets::mask;
use utoipa::ToSchema;

use super::topic::Topic;
use crate::{
    effects::{Step, describe_way},
    spot::Spot,
};

/// A message quotes the package, which may say anything at any length.
const MAX_MESSAGE_CHARS: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    pub side: WhichSide,
    pub path: Option<String>,
    /// In the raw view, from one.
    pub line: Option<usize>,
    /// In a long line, how many of its bytes come before the code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    pub message: String,
    /// The code that it is about, cut if it is long. For a shell script it has several lines.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// For an effect, the steps from the hook, entry point or command to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reached_by: Vec<Step>,
    /// Where several archives were examined, the one that it was found in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub artifact: Option<String>,
    /// In an update, the address of its line in that archive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The reason that a policy gives for accepting it. An accepted finding does not count towards the outcome.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
    /// What it is about, where a rule has cases that a program may treat differently.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic: Option<Topic>,
}

impl Finding {
    /// A finding about the new side, at its rule's usual severity.
    pub fn new(rule: Rule, message: impl Into<String>) -> Self {
        let mut message = mask(&message.into()).into_owned();
        if let Some((end, _)) = message.char_indices().nth(MAX_MESSAGE_CHARS) {
            message.replace_range(end.., "…");
        }
        Self {
            rule,
            severity: rule.severity(),
            side: WhichSide::To,
            path: None,
            line: None,
            column: None,
            message,
            code: None,
            reached_by: Vec::new(),
            artifact: None,
            url: None,
            accepted: None,
            topic: None,
        }
    }

    /// The findings of several files of one release, which mostly say the same: each once, the most severe first.
    pub fn merged(mut findings: Vec<Self>) -> Vec<Self> {
        let mut seen = foldhash::HashSet::default();
        findings.retain(|it| seen.insert((it.rule, it.path.clone(), it.line, it.code.clone(), it.message.clone())));
        findings.sort_by_key(|it| (std::cmp::Reverse(it.severity), it.rule));
        findings
    }

    /// Whether a later release can raise it for the same evidence, so that a standing decision can accept it.
    pub fn can_recur(&self) -> bool {
        matches!(self.topic, Some(Topic::RebuiltBinaries { .. } | Topic::OpaqueBinaries { .. } | Topic::SameHook))
    }

    /// Whether it is still to be decided.
    pub fn is_open(&self) -> bool {
        self.severity > Severity::Info && self.accepted.is_none()
    }

    /// How its effect comes to run, where that is worth a line.
    pub fn way(&self) -> Option<String> {
        describe_way(&self.reached_by)
    }

    pub fn spot(&self) -> Option<Spot<'_>> {
        let code = self.code.as_deref().unwrap_or_default();
        Some(Spot { path: self.path.as_ref()?, line: self.line, column: self.column, code })
    }

    /// `path:line`, as far as they are known.
    pub fn place(&self) -> Option<String> {
        Some(self.path.clone()? + &self.line.map(|line| format!(":{line}")).unwrap_or_default())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum WhichSide {
    From,
    To,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Medium,
    High,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    InstallScript,
    StartupHook,
    UrlDependency,
    HiddenCode,
    ManifestMismatch,
    ArchiveAmbiguity,
    TrustChange,
    LockMismatch,
    NotAnalysed,
    ObfuscatedCode,
    NewCapability,
    UnmappedCode,
    NewBinary,
    BuildScript,
    NewDependency,
    SourceMismatch,
    RecordMismatch,
    EntryPoint,
    NewHost,
    SecretShipped,
    HiddenTarget,
    PayloadRun,
    SecretSent,
    NewEffect,
    Withdrawn,
    Advisory,
    TooNew,
    NotInSource,
    NameConfusion,
}

impl Rule {
    /// That of its findings, unless their evidence says otherwise.
    pub fn severity(self) -> Severity {
        use Rule::*;
        match self {
            InstallScript | StartupHook | UrlDependency | HiddenCode | ManifestMismatch | ArchiveAmbiguity
            | TrustChange | LockMismatch | HiddenTarget | PayloadRun | SecretSent => Severity::High,
            NotAnalysed | ObfuscatedCode | NewCapability | UnmappedCode | NewBinary | BuildScript | NewDependency
            | SourceMismatch | RecordMismatch | SecretShipped | NewEffect | Withdrawn | Advisory | TooNew
            | NotInSource | NameConfusion => Severity::Medium,
            EntryPoint | NewHost => Severity::Info,
        }
    }
}

/// There is no "safe": the most that can be said is that no rule found anything. Each outranks the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    NoFindings,
    NeedsReview,
    Incomplete,
}

impl Outcome {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::NoFindings => "Nothing suspicious was found. That does not prove it safe.",
            Self::NeedsReview => "Read the findings before you install it.",
            Self::Incomplete => "Some of it could not be examined.",
        }
    }

    pub fn of(findings: &[Finding]) -> Self {
        let outcome = |finding: &Finding| match finding {
            Finding { accepted: Some(_), .. } | Finding { severity: Severity::Info, .. } => Self::NoFindings,
            Finding { rule: Rule::NotAnalysed, .. } => Self::Incomplete,
            _ => Self::NeedsReview,
        };
        findings.iter().map(outcome).max().unwrap_or(Self::NoFindings)
    }
}

shipdiff_analysis::display_as_serialized!(Severity, Rule, Outcome);
