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
                describe(rule),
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

fn describe(rule: Rule) -> &'static str {
    match rule {
        Rule::InstallScript => "A script that runs on install is added or changed.",
        Rule::StartupHook => "Code that runs whenever Python starts is added or changed.",
        Rule::UrlDependency => "A dependency comes from git, a URL or a file, and not from a registry.",
        Rule::HiddenCode => "Code is hidden behind blanks, invisible characters or a change of writing direction.",
        Rule::ManifestMismatch => "The registry and the archive disagree on what the package is or runs.",
        Rule::ArchiveAmbiguity => "Different tools would unpack different contents from the archive.",
        Rule::TrustChange => "The release's provenance or publisher has changed, or cannot be verified.",
        Rule::LockMismatch => {
            "A locked package keeps its version but may have other contents, or does not match its hash."
        }
        Rule::NotAnalysed => "Some of the changed code could not be examined.",
        Rule::ObfuscatedCode => "New code has the shape that an obfuscator or a packer gives it.",
        Rule::NewCapability => "The package first uses processes, the network, eval or the whole environment.",
        Rule::UnmappedCode => "A built file gains code that its source map's sources do not have.",
        Rule::NewBinary => "An executable, a library or other compiled code is added or changed.",
        Rule::BuildScript => "The code or the requirements that build a Python package from source have changed.",
        Rule::NewDependency => "The package gains a runtime dependency.",
        Rule::SourceMismatch => "A source map's copy of a source differs from the shipped source file.",
        Rule::RecordMismatch => "A wheel's RECORD does not match its files.",
        Rule::EntryPoint => "The files that users import or run as commands have changed.",
        Rule::NewHost => "The code names a host or an address that the old release did not.",
        Rule::SecretShipped => "The release newly ships a private key, a token or a password.",
        Rule::HiddenTarget => "An address, a command, a module or a path is stored encoded, and then used.",
        Rule::PayloadRun => "Something that is decoded, decrypted or downloaded is run.",
        Rule::SecretSent => "The whole environment, or a file of keys or tokens, reaches a request or a command line.",
        Rule::NewEffect => "New code acts on the machine or the network on install or import.",
        Rule::Withdrawn => "The new version has been withdrawn or deprecated.",
        Rule::Advisory => "The new version has a known vulnerability, or is known malware.",
        Rule::TooNew => "The release is younger than the policy allows.",
        Rule::NotInSource => "Shipped code differs from the package's repository, or is not in it.",
        Rule::NameConfusion => {
            "A new package has nearly the name of a watched one, or a private package's name is taken on the public registry."
        }
    }
}
