//! The few environments that stand for all, as far as some markers can tell them apart.
//!
//! A marker only compares variables with its own constants. So it is enough to try each constant, one value besides,
//! and each version of Python at which a comparison turns:
//!
//! ```text
//! python_version < '3.12' and sys_platform == 'linux'
//! 0.0.0, 3.12.0, 3.12.1, 3.13.0 and 4.0.0, each on Linux, macOS, Windows and another system
//! ```

use std::collections::BTreeSet;

use pep440_rs::Version;

use super::{Comparison, Relation, Variable};
use crate::platform::{Machines, Platform};

/// Markers that would take more are not told apart.
const MAX_ENVIRONMENTS: usize = 2048;
/// Equals no constant, and holds none.
const OTHER: &str = "\0";

/// Node's name for each usual system, and what Python calls it.
struct System {
    os: &'static str,
    sys_platform: &'static str,
    platform_system: &'static str,
    os_name: &'static str,
}

const SYSTEMS: [System; 3] = [
    System { os: "linux", sys_platform: "linux", platform_system: "Linux", os_name: "posix" },
    System { os: "darwin", sys_platform: "darwin", platform_system: "Darwin", os_name: "posix" },
    System { os: "win32", sys_platform: "win32", platform_system: "Windows", os_name: "nt" },
];

#[derive(Clone, Default)]
pub(super) struct Environment<'a> {
    /// By [`Variable`].
    texts: [&'a str; 6],
    python: [u64; 3],
    /// The comparisons that cannot be worked out, and that hold here.
    assumed: Vec<&'a str>,
}

impl<'a> Environment<'a> {
    pub fn satisfies(&self, comparison: &Comparison) -> bool {
        match comparison {
            Comparison::Python { is_full, specifier } => {
                specifier.contains(&Version::new(&self.python[..if *is_full { 3 } else { 2 }]))
            }
            Comparison::Text { variable, relation, is_negated, constant } => {
                let value = self.texts[*variable as usize];
                let is_related = match relation {
                    Relation::Equals => value == constant,
                    Relation::IsIn => constant.contains(value),
                    Relation::Contains => value.contains(constant),
                };
                is_related != *is_negated
            }
            Comparison::Extra(text) | Comparison::Unknown(text) => self.assumed.contains(&text.as_str()),
        }
    }

    fn with(&self, variable: Variable, value: &'a str) -> Self {
        let mut changed = self.clone();
        changed.texts[variable as usize] = value;
        changed
    }
}

/// The environments of `machines` that these comparisons can tell apart. `None` if they are too many.
pub(super) fn samples<'a>(comparisons: &[&'a Comparison], machines: &Machines) -> Option<Vec<Environment<'a>>> {
    let mut environments = systems(comparisons, machines)?;
    environments = vary(&environments, &implementations(comparisons, machines), |environment, (title, name)| {
        environment.with(Variable::Implementation, title).with(Variable::ImplementationName, name)
    })?;
    environments = vary(&environments, &pythons(comparisons, machines), |environment, python| Environment {
        python,
        ..environment.clone()
    })?;
    let mut unknowns = BTreeSet::new();
    for comparison in comparisons {
        if let Comparison::Extra(text) | Comparison::Unknown(text) = comparison {
            unknowns.insert(text.as_str());
        }
    }
    for unknown in unknowns {
        environments = vary(&environments, &[None, Some(unknown)], |environment, assumption| {
            let mut changed = environment.clone();
            changed.assumed.extend(assumption);
            changed
        })?;
    }
    Some(environments)
}

/// Each of the environments with each of the values.
fn vary<'a, T: Copy>(
    environments: &[Environment<'a>],
    values: &[T],
    set: impl Fn(&Environment<'a>, T) -> Environment<'a>,
) -> Option<Vec<Environment<'a>>> {
    if environments.len() * values.len() > MAX_ENVIRONMENTS {
        return None;
    }
    let mut varied = Vec::new();
    for environment in environments {
        varied.extend(values.iter().map(|value| set(environment, *value)));
    }
    Some(varied)
}

/// The constants that a variable is compared with, and one value besides.
fn values_of<'a>(wanted: Variable, comparisons: &[&'a Comparison]) -> Vec<&'a str> {
    let mut values = BTreeSet::from([OTHER]);
    for comparison in comparisons {
        if let Comparison::Text { variable, relation, constant, .. } = comparison
            && *variable == wanted
        {
            values.insert(constant.as_str());
            if *relation == Relation::IsIn {
                values.extend(constant.split([' ', ',']).filter(|word| !word.is_empty()));
            }
        }
    }
    values.into_iter().collect()
}

/// The usual systems have all their names at once, which is why `os_name == 'nt'` equals `sys_platform == 'win32'`.
fn systems<'a>(comparisons: &[&'a Comparison], machines: &Machines) -> Option<Vec<Environment<'a>>> {
    let any_processor = values_of(Variable::Machine, comparisons);
    let on_processor = |environment: &Environment<'a>, name| environment.with(Variable::Machine, name);
    let mut environments = Vec::new();
    for system in &SYSTEMS {
        let mut processors = BTreeSet::<&str>::new();
        if machines.platforms.is_empty() {
            processors.extend(&any_processor);
        }
        for platform in machines.platforms.iter().filter(|platform| platform.os == system.os) {
            processors.extend(processor_names(*platform).unwrap_or(&any_processor));
        }
        let environment = Environment::default()
            .with(Variable::SysPlatform, system.sys_platform)
            .with(Variable::PlatformSystem, system.platform_system)
            .with(Variable::OsName, system.os_name);
        environments.extend(vary(&[environment], &Vec::from_iter(processors), on_processor)?);
    }
    let is_usual = |platform: &Platform| SYSTEMS.iter().any(|system| system.os == platform.os);
    if machines.platforms.is_empty() || !machines.platforms.iter().all(is_usual) {
        let mut others = vary(&[Environment::default()], &any_processor, on_processor)?;
        for variable in [Variable::SysPlatform, Variable::PlatformSystem, Variable::OsName] {
            let mut values = values_of(variable, comparisons);
            values.retain(|value| !names_usual_system(value));
            others = vary(&others, &values, |environment, value| environment.with(variable, value))?;
        }
        environments.extend(others);
    }
    Some(environments)
}

fn names_usual_system(value: &str) -> bool {
    value == "nt" || SYSTEMS.iter().any(|system| value == system.sys_platform || value == system.platform_system)
}

/// What `platform_machine` may be. `None` if that is not known.
fn processor_names(platform: Platform) -> Option<&'static [&'static str]> {
    match (platform.os, platform.cpu) {
        ("linux" | "darwin", "x64") => Some(&["x86_64"]),
        ("linux", "arm64") => Some(&["aarch64"]),
        ("darwin", "arm64") => Some(&["arm64"]),
        ("win32", "x64") => Some(&["AMD64"]),
        ("win32", "arm64") => Some(&["ARM64"]),
        _ => None,
    }
}

/// Pairs of `platform_python_implementation` and `implementation_name`.
fn implementations<'a>(comparisons: &[&'a Comparison], machines: &Machines) -> Vec<(&'a str, &'a str)> {
    let titles = values_of(Variable::Implementation, comparisons);
    let names = values_of(Variable::ImplementationName, comparisons);
    let mut pairs = vec![("CPython", "cpython")];
    if !machines.pythons.is_empty() || (titles == [OTHER] && names == [OTHER]) {
        return pairs;
    }
    pairs.push(("PyPy", "pypy"));
    for title in titles.iter().filter(|title| !matches!(**title, "CPython" | "PyPy")).take(MAX_ENVIRONMENTS) {
        let others = names.iter().filter(|name| !matches!(**name, "cpython" | "pypy"));
        pairs.extend(others.map(|name| (*title, *name)));
        if pairs.len() > MAX_ENVIRONMENTS {
            break;
        }
    }
    pairs
}

fn pythons(comparisons: &[&Comparison], machines: &Machines) -> Vec<[u64; 3]> {
    let mut versions = BTreeSet::from([[0, 0, 0]]);
    for comparison in comparisons {
        if let Comparison::Python { specifier, .. } = comparison {
            let [major, minor, patch] = [0, 1, 2].map(|at| specifier.version().release().get(at).copied().unwrap_or(0));
            versions.extend([
                [major, minor, 0],
                [major, minor, patch],
                [major, minor, patch.saturating_add(1)],
                [major, minor.saturating_add(1), 0],
                [major.saturating_add(1), 0, 0],
            ]);
        }
    }
    if !machines.pythons.is_empty() {
        let chosen: Vec<_> = machines.pythons.iter().map(|python| [3, u64::from(python.minor), 0]).collect();
        versions.retain(|[major, minor, _]| chosen.contains(&[*major, *minor, 0]));
        versions.extend(chosen);
    }
    versions.into_iter().collect()
}
