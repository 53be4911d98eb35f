//! The packages that a project itself asks for, and what an upgrade of one would be.

use std::sync::Arc;

use shipdiff_model::{Ecosystem, PackageId, Range, Version};

use crate::{Change, Error, Input, LockStatus, Locked, Lockfile, Role, Source, lockfile::Tool, manifest};

pub struct Direct {
    pub locked: Arc<Locked>,
    /// What the manifest allows. `None` where only the lockfile names it.
    pub range: Option<String>,
    pub lockfile: String,
    /// The lowest version of Python that the project is for.
    pub lowest_python: Option<String>,
    role: Role,
    is_index_set: bool,
}

/// What one lockfile holds.
pub struct Contents {
    pub direct: Vec<Direct>,
    /// All that it takes from a registry.
    pub known: Vec<PackageId>,
}

impl Contents {
    pub fn read(input: &Input) -> Result<Self, Error> {
        let lockfile = Lockfile::read(input)?;
        let asked = lockfile.tool.map(|tool| manifest::asked(&lockfile, tool, input)).unwrap_or_default();
        let (mut direct, lowest_python) = (Vec::new(), lowest_python(&input.project().parsed("pyproject.toml")));
        for entry in lockfile.entries.iter().filter(|entry| !entry.is_constraint) {
            let (mut role, ecosystem) = (lockfile.roles.of(entry).facts(), entry.package.ecosystem);
            let ranges: Vec<_> = asked
                .get(&entry.package.name)
                .into_iter()
                .flatten()
                .map(|range| usual_form(ecosystem, range))
                .collect();
            let is_direct = role.direct.unwrap_or(!ranges.is_empty() || (asked.is_empty() && role.via.is_empty()));
            let version = Version::parse(ecosystem, &entry.version);
            let fitting = ranges
                .iter()
                .find(|range| Range::parse(ecosystem, range).is_some_and(|range| range.contains(&version)));
            let is_repeated =
                |last: &Direct| last.locked.package == entry.package && last.locked.version == entry.version;
            if is_direct && !direct.last().is_some_and(is_repeated) {
                role.direct = Some(true);
                direct.push(Direct {
                    locked: entry.clone(),
                    range: fitting.or(ranges.first()).cloned(),
                    lockfile: lockfile.path.clone(),
                    lowest_python: lowest_python.clone(),
                    role,
                    is_index_set: matches!(lockfile.tool, Some(Tool::Pip | Tool::Poetry | Tool::Pipenv)),
                });
            }
        }
        Ok(Self { direct, known: lockfile.entries.iter().filter_map(|entry| entry.registry_id()).collect() })
    }
}

impl Direct {
    /// The lockfile's own entry, as a change that only says where it comes from.
    pub fn as_it_is(&self) -> Change {
        Change {
            to: Some(self.locked.clone()),
            role: self.role.clone(),
            is_index_set: self.is_index_set,
            ..Change::new(LockStatus::Upgraded, &self.locked.package, &self.lockfile)
        }
    }

    pub fn change_to(&self, version: &str) -> Change {
        let PackageId { ecosystem, name, .. } = &self.locked.package;
        let source = if let Source::NamedRegistry(_) = self.locked.source {
            self.locked.source.clone()
        } else {
            Source::Registry(None)
        };
        let to = Arc::new(Locked::unversioned(*ecosystem, name, source).at(version));
        let is_lower = Version::parse(*ecosystem, version) < Version::parse(*ecosystem, &self.locked.version);
        let status = if is_lower { LockStatus::Downgraded } else { LockStatus::Upgraded };
        Change { status, from: Some(self.locked.clone()), to: Some(to), ..self.as_it_is() }
    }
}

fn lowest_python(manifest: &serde_json::Value) -> Option<String> {
    let range = manifest["project"]["requires-python"]
        .as_str()
        .or(manifest["tool"]["poetry"]["dependencies"]["python"].as_str())?;
    let lower = range.split(',').map(str::trim).find(|bound| !bound.starts_with(['<', '!']))?;
    Some(lower.trim_start_matches(['>', '=', '~', '^', ' ']).trim_end_matches(".*").to_owned())
}

/// Spells out Poetry's `^1.2` and `~1.2`, and a range that is left out.
fn usual_form(ecosystem: Ecosystem, range: &str) -> String {
    let lowest = range.trim_start_matches(['^', '~']);
    let numbers: Result<Vec<u32>, _> = lowest.split('.').map(str::parse).collect();
    match numbers {
        Ok(mut numbers) if ecosystem == Ecosystem::Pypi && lowest != range => {
            let first_set = numbers.iter().position(|number| *number > 0).unwrap_or(numbers.len() - 1);
            numbers.truncate(if range.starts_with('^') { first_set + 1 } else { 2 });
            format!(">={lowest},=={}.*", numbers.iter().map(u32::to_string).collect::<Vec<_>>().join("."))
        }
        _ if range.is_empty() => "*".to_owned(),
        _ => range.to_owned(),
    }
}
