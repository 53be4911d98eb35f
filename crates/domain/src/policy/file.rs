//! Reads a policy's TOML. A key or an entry that can have no effect is refused, since its author believes that it has one.

use std::{collections::BTreeMap, time::Duration};

use chrono::NaiveDate;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;
use shipdiff_assess::findings::{Rule, Severity};
use shipdiff_model::{Ecosystem, PackageId};
use shipdiff_registry::{Spec, Wanted};

use super::{
    entries::{Acceptance, Expectation, Policy, id_of, is_exact_version},
    seen::is_digest,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    min_age: Option<toml::Value>,
    #[serde(default)]
    min_age_exclude: Vec<String>,
    #[serde(default)]
    ignore: Vec<String>,
    #[serde(default)]
    rules: BTreeMap<Rule, Severity>,
    #[serde(default)]
    accept: Vec<AcceptEntry>,
    #[serde(default)]
    expect: Vec<ExpectEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AcceptEntry {
    package: String,
    version: Option<String>,
    digest: Option<String>,
    rule: Option<Rule>,
    #[serde(default)]
    advisories: Vec<String>,
    until: Option<toml::Value>,
    reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExpectEntry {
    package: String,
    rule: Rule,
    until: Option<toml::Value>,
    reason: String,
}

impl Policy {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = shipdiff_lockfile::decode(bytes).map_err(|cause| cause.to_string())?;
        let file: File = shipdiff_lockfile::from_toml(&text)?;
        if file.min_age.is_none() && !file.min_age_exclude.is_empty() {
            return Err("min_age_exclude has no effect without min_age".into());
        }
        if file.min_age.is_none() && file.rules.contains_key(&Rule::TooNew) {
            return Err("a severity for too-new has no effect without min_age".into());
        }
        Ok(Self {
            accepted: file.accept.into_iter().map(acceptance).collect::<Result<_, _>>()?,
            expected: file.expect.into_iter().map(expectation).collect::<Result<_, _>>()?,
            min_age: file.min_age.as_ref().map(min_age).transpose()?,
            min_age_exclude: file.min_age_exclude.iter().map(|pattern| pattern.parse()).collect::<Result<_, _>>()?,
            ignored: ignored(&file.ignore)?,
            severities: file.rules,
        })
    }
}

fn acceptance(entry: AcceptEntry) -> Result<Acceptance, String> {
    let AcceptEntry { package: name, version, digest, rule, advisories, until, reason } = entry;
    let refusal = |cause: &str| Err(format!("the entry for {name} {cause}"));
    let digest = digest.map(|digest| digest.trim().to_ascii_lowercase());
    let package = match &digest {
        Some(digest) if !is_digest(digest) => {
            return refusal("needs a whole hash or commit in `digest`, as `accept` writes it");
        }
        Some(_) => listed_name(name.trim()),
        None if rule.is_none() => return refusal("needs a `digest`, which `accept` writes, or a `rule`"),
        None => plain_name(&name)?.filter(|_| version.is_some()),
    };
    // Entries without a digest were never held to the ecosystem's grammar, and policies have them.
    let is_valid = |package: &PackageId, version| digest.is_none() || package.is_valid_version(version);
    let has_version =
        |package: &PackageId| version.as_deref().is_none_or(|it| is_exact_version(it) && is_valid(package, it));
    let Some(package) = package.filter(has_version) else {
        return refusal("needs a plain name in `package` and one exact version in `version`");
    };
    if !advisories.is_empty() && rule.is_some_and(|rule| rule != Rule::Advisory) {
        return refusal("lists advisories, which have no effect with its rule");
    }
    if reason.trim().is_empty() {
        return refusal("gives no reason");
    }
    let until = last_day(&name, until)?;
    let (is_used, is_outdated) = Default::default();
    Ok(Acceptance { package, version, digest, rule, advisories, until, reason, is_used, is_outdated })
}

/// `None` if it has a version too.
fn plain_name(text: &str) -> Result<Option<PackageId>, String> {
    let Spec { package, version } = text.trim().parse().map_err(|error| format!("{error}"))?;
    Ok((version == Wanted::latest()).then_some(package))
}

/// Whatever a report can list, such as an option or a lockfile's path. `None` for a pattern, or a name with a version.
fn listed_name(text: &str) -> Option<PackageId> {
    let prefixed = text.split_once(':').and_then(|(prefix, name)| Some((prefix.parse().ok()?, name)));
    let (ecosystem, name) = prefixed.unwrap_or((Ecosystem::Npm, text));
    let is_path = name.contains('/') && !name.starts_with('@');
    let has_version = !is_path && matches!(plain_name(text), Ok(None));
    (!name.is_empty() && !name.ends_with('*') && !has_version).then(|| id_of(ecosystem, name))
}

fn expectation(ExpectEntry { package, rule, until, reason }: ExpectEntry) -> Result<Expectation, String> {
    if reason.trim().is_empty() {
        return Err(format!("the entry for {package} gives no reason"));
    }
    if !matches!(rule, Rule::NewBinary | Rule::InstallScript) {
        return Err(format!(
            "[[expect]] works only for new-binary and install-script, so the entry for {rule} in {package} has no \
             effect; use [[accept]] for one release, or [rules] for all"
        ));
    }
    Ok(Expectation { packages: package.parse()?, rule, until: last_day(&package, until)?, reason })
}

/// With or without quotes.
fn last_day(package: &str, until: Option<toml::Value>) -> Result<Option<NaiveDate>, String> {
    let Some(value) = until else { return Ok(None) };
    let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
    let text = value.as_datetime().map_or(text, ToString::to_string);
    match NaiveDate::parse_from_str(&text, "%Y-%m-%d") {
        Ok(day) if text.len() == "2027-06-01".len() => Ok(Some(day)),
        _ => Err(format!("the entry for {package} has until = {text}, which must be a day such as 2027-06-01")),
    }
}

fn min_age(value: &toml::Value) -> Result<Duration, String> {
    let age = value.as_str().and_then(|text| humantime::parse_duration(text.trim()).ok());
    age.ok_or_else(|| format!("min_age is {value}, and must be a time with its unit, such as \"7d\" or \"36h\""))
}

/// A pattern that names a folder stands for all that is in it.
fn ignored(patterns: &[String]) -> Result<GlobSet, String> {
    let mut set = GlobSetBuilder::new();
    for written in patterns {
        let names = written.trim().split(['/', '\\']).filter(|name| !matches!(*name, "" | "."));
        let pattern = &Vec::from_iter(names).join("/");
        if pattern.is_empty() || pattern.starts_with('!') || pattern.split('/').any(|name| name == "..") {
            return Err(format!("`{written}` in ignore matches nothing; give a path from the repository's root"));
        }
        for pattern in [pattern, &format!("{pattern}/**")] {
            let glob = GlobBuilder::new(pattern).literal_separator(true).build();
            set.add(glob.map_err(|error| format!("`{written}` in ignore is no pattern: {}", error.kind()))?);
        }
    }
    set.build().map_err(|error| error.to_string())
}
