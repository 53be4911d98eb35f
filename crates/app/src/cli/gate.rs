//! What lets a CI job stop a release.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use shipdiff_assess::findings::{Finding, Outcome, Severity};
use shipdiff_base::error::{Error, Result};
use shipdiff_domain::policy::Policy;

use super::{disk, named_file::NamedFile, terminal::warn};

#[derive(clap::Args)]
pub struct GateArgs {
    /// Exit with 1 if a finding is this severe or the outcome is incomplete; for `lock`, with `breaking`, if your code breaks
    #[arg(long, env = "SHIPDIFF_FAIL_ON", value_name = "WHAT", value_delimiter = ',')]
    fail_on: Vec<Threshold>,
    /// A TOML file of accepted findings, or git:REV:PATH
    #[arg(long, env = "SHIPDIFF_POLICY", value_name = "FILE")]
    policy: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Threshold {
    High,
    Medium,
    Breaking,
}

impl GateArgs {
    /// For a command that reads no project.
    pub fn policy(&self) -> Result<Policy> {
        if self.fail_on == [Threshold::Breaking] {
            return Err(Error::bad_request("--fail-on breaking is for `lock` and `api`"));
        }
        Ok(self.policy_with_text()?.1)
    }

    pub fn policy_with_text(&self) -> Result<(String, Policy)> {
        self.policy.as_deref().map_or_else(|| Ok(Default::default()), read_policy)
    }

    pub fn has_policy(&self) -> bool {
        self.policy.is_some()
    }

    pub fn is_set(&self) -> bool {
        !self.fail_on.is_empty()
    }

    pub fn stops_breaks(&self) -> bool {
        self.fail_on.contains(&Threshold::Breaking)
    }

    pub fn is_met<'a>(&self, outcome: Outcome, findings: impl IntoIterator<Item = &'a Finding>) -> bool {
        let severities = self.fail_on.iter().filter_map(|threshold| match threshold {
            Threshold::High => Some(Severity::High),
            Threshold::Medium => Some(Severity::Medium),
            Threshold::Breaking => None,
        });
        let Some(least) = severities.min() else { return false };
        outcome == Outcome::Incomplete || findings.into_iter().any(|it| it.severity >= least && it.accepted.is_none())
    }
}

/// The file's text, and what it says.
pub(super) fn read_policy(path: &Path) -> Result<(String, Policy)> {
    let bytes = match path.to_str().filter(|name| name.starts_with("git:")) {
        Some(name) => NamedFile::open(name)?.bytes,
        None => disk::read_at_most(path, shipdiff_lockfile::MAX_BYTES as u64)?,
    };
    // UTF-8 is kept as it is, with its line endings and its byte order mark.
    let text = String::from_utf8(bytes.clone()).or_else(|_| shipdiff_lockfile::decode(&bytes)).unwrap_or_default();
    match Policy::parse(&bytes) {
        Ok(policy) => Ok((text, policy)),
        Err(cause) => Err(Error::bad_request(format!("the policy {} cannot be read: {cause}", path.display()))),
    }
}

/// Names the entries that accepted nothing, which are out of date or mistyped. The policy must have been applied.
pub fn warn_of_unused(policy: &Policy) {
    policy.warnings().iter().for_each(|warning| warn(warning));
}
