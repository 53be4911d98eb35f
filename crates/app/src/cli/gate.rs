//! What lets a CI job stop a release.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use shipdiff_assess::findings::{Finding, Outcome, Severity};
use shipdiff_base::error::{Error, Result};
use shipdiff_domain::policy::Policy;

use super::{disk, named_file::NamedFile, terminal::warn};

#[derive(clap::Args)]
pub struct GateArgs {
    /// Exit with 1 if a finding is this severe, or if the outcome is incomplete
    #[arg(long, env = "SHIPDIFF_FAIL_ON", value_name = "SEVERITY")]
    fail_on: Option<Threshold>,

    /// A TOML file of accepted findings, or git:REV:PATH
    #[arg(long, env = "SHIPDIFF_POLICY", value_name = "FILE")]
    policy: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Threshold {
    High,
    Medium,
}

impl GateArgs {
    pub fn policy(&self) -> Result<Policy> {
        Ok(self.policy_with_text()?.1)
    }

    pub fn policy_with_text(&self) -> Result<(String, Policy)> {
        self.policy.as_deref().map_or_else(|| Ok(Default::default()), read_policy)
    }

    pub fn has_policy(&self) -> bool {
        self.policy.is_some()
    }

    pub fn is_set(&self) -> bool {
        self.fail_on.is_some()
    }

    pub fn is_met<'a>(&self, outcome: Outcome, findings: impl IntoIterator<Item = &'a Finding>) -> bool {
        let least = match self.fail_on {
            None => return false,
            Some(Threshold::High) => Severity::High,
            Some(Threshold::Medium) => Severity::Medium,
        };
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
