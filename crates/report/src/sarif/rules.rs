//! The rules of a SARIF log.

use serde_json::{Value, json};
use shipdiff_assess::findings::{Rule, Severity};
use shipdiff_domain::impact::Harm;

/// GitHub ranks an alert by its rule alone, and one rule of ours has findings of several severities. So each severity
/// is a rule of its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum AlertRule {
    NotReviewed,
    Finding(Rule, Severity),
    /// A line of the project.
    Use(Harm),
}

impl AlertRule {
    /// The rule's name, with the severity where that is not its usual one.
    pub fn id(self) -> String {
        match self {
            Self::NotReviewed => "not-reviewed".into(),
            Self::Use(Harm::Breaks) => "broken-use".into(),
            Self::Use(Harm::MayBreak) => "doubtful-use".into(),
            Self::Use(_) => "deprecated-use".into(),
            Self::Finding(rule, severity) if severity == rule.severity() => rule.to_string(),
            Self::Finding(rule, severity) => format!("{rule}/{severity}"),
        }
    }

    pub fn level(self) -> &'static str {
        match self.severity() {
            Severity::High => "error",
            Severity::Medium => "warning",
            Severity::Info => "note",
        }
    }

    pub fn descriptor(self) -> Value {
        let (name, description, help) = match self {
            Self::NotReviewed => (
                "not reviewed".into(),
                "A package or a lockfile could not be reviewed, so nothing is known of what it does.",
                "The message says why. Mend that, or read it yourself and record that with `shipdiff accept`.",
            ),
            Self::Use(harm) => (
                harm.heading().to_lowercase(),
                "This line uses something that the new release of a package removes, changes or deprecates.",
                "The message says what changes. `shipdiff api` shows the signatures and the release notes.",
            ),
            Self::Finding(rule, _) => (
                rule.to_string().replace('-', " "),
                rule.manual().summary,
                "Read the change with `shipdiff diff`. If it is as it should be, record that with `shipdiff accept`.",
            ),
        };
        let properties = match self {
            Self::Use(_) => json!({"tags": ["compatibility"]}),
            _ => json!({"tags": ["security", "supply-chain"], "security-severity": self.score()}),
        };
        json!({
            "id": self.id(),
            "shortDescription": {"text": format!("Dependency update: {name}")},
            "fullDescription": {"text": description},
            "help": {"text": help},
            "defaultConfiguration": {"level": self.level()},
            "properties": properties,
        })
    }

    /// What was not reviewed stops a gate as a high finding does.
    fn severity(self) -> Severity {
        match self {
            Self::NotReviewed | Self::Use(Harm::Breaks) => Severity::High,
            Self::Use(Harm::MayBreak) => Severity::Medium,
            Self::Use(_) => Severity::Info,
            Self::Finding(_, severity) => severity,
        }
    }

    /// GitHub calls a score from 7.0 high, one from 4.0 medium, and a smaller one low.
    fn score(self) -> &'static str {
        match self.severity() {
            Severity::High => "8.0",
            Severity::Medium => "5.5",
            Severity::Info => "2.0",
        }
    }
}
