//! A file of findings that a team has looked at and accepted.

use std::sync::atomic::{AtomicBool, Ordering};

use serde::Deserialize;
use shipdiff_archive::Ecosystem;
use shipdiff_registry::{PackageId, Spec, Wanted, lockfile};
use shipdiff_review::findings::{Finding, Rule};

#[derive(Default)]
pub struct Policy(Vec<(PackageId, Entry)>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    accept: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    package: String,
    version: String,
    rule: Rule,
    reason: String,
    #[serde(skip)]
    is_used: AtomicBool,
}

impl Policy {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = lockfile::decode(bytes)?;
        let file: File = lockfile::from_toml(&text)?;
        let checked = |entry: Entry| {
            let Spec { package, version } = entry.package.trim().parse().map_err(|error| format!("{error}"))?;
            let is_exact = entry.version.starts_with(|c: char| c.is_ascii_digit())
                && !entry.version.contains(['*', ' ', '|', ','])
                && !entry.version.ends_with(".x");
            if version != Wanted::latest() || !is_exact {
                return Err(format!(
                    "the entry for {} needs a plain name in `package` and one exact version in `version`",
                    entry.package
                ));
            }
            if entry.reason.trim().is_empty() {
                return Err(format!("the entry for {} gives no reason", entry.package));
            }
            Ok((package, entry))
        };
        file.accept.into_iter().map(checked).collect::<Result<_, _>>().map(Self)
    }

    /// Marks the accepted ones among the findings of a release. They stay in the list.
    pub fn apply(&self, ecosystem: Ecosystem, name: &str, version: &str, findings: &mut [Finding]) {
        let Ok(id) = PackageId::new(ecosystem, name) else { return };
        for (_, entry) in
            self.0.iter().filter(|(package, entry)| *package == id && id.is_same_version(&entry.version, version))
        {
            for finding in findings.iter_mut().filter(|finding| finding.rule == entry.rule) {
                finding.accepted = Some(entry.reason.clone());
                entry.is_used.store(true, Ordering::Relaxed);
            }
        }
    }

    /// Describes each entry that has accepted no finding so far.
    pub fn unused(&self) -> impl Iterator<Item = String> {
        let unused = self.0.iter().filter(|(_, entry)| !entry.is_used.load(Ordering::Relaxed));
        unused.map(|(_, entry)| format!("{} in {} {}", entry.rule, entry.package, entry.version))
    }
}
