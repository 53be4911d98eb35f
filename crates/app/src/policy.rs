//! A file of findings that a team has looked at and accepted.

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
            findings
                .iter_mut()
                .filter(|it| it.rule == entry.rule)
                .for_each(|it| it.accepted = Some(entry.reason.clone()));
        }
    }
}
