//! npm's `os`, `cpu` and `libc`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Machines, Platform};

/// The platforms that a package is for. The default allows all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Restriction {
    os: Vec<String>,
    cpu: Vec<String>,
    libc: Vec<String>,
}

impl Restriction {
    /// Reads a manifest, or a lockfile's copy of its fields. A field of an unexpected type restricts nothing.
    pub fn of(manifest: &Value) -> Self {
        let list = |key: &str| match &manifest[key] {
            Value::String(one) if !one.is_empty() => vec![one.clone()],
            several => Vec::deserialize(several).unwrap_or_default(),
        };
        Self { os: list("os"), cpu: list("cpu"), libc: list("libc") }
    }

    /// Reads yarn's `(os=darwin | os=linux) & cpu=x64`. Any other form restricts nothing.
    pub fn of_conditions(conditions: &str) -> Option<Self> {
        let mut restriction = Self::default();
        for term in conditions.split(" & ") {
            let bracketed = term.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
            let choices: Vec<_> = bracketed.map_or_else(|| vec![term], |inner| inner.split(" | ").collect());
            let (key, _) = choices[0].split_once('=')?;
            let list = match key {
                "os" => &mut restriction.os,
                "cpu" => &mut restriction.cpu,
                "libc" => &mut restriction.libc,
                _ => return None,
            };
            for choice in choices {
                let value = choice.strip_prefix(key)?.strip_prefix('=')?;
                list.push(value.chars().all(|c| c.is_ascii_alphanumeric()).then(|| value.to_owned())?);
            }
        }
        Some(restriction)
    }

    /// For the installers that do not look at it.
    pub fn without_libc(self) -> Self {
        Self { libc: Vec::new(), ..self }
    }

    pub fn excludes_all(&self, machines: &Machines) -> bool {
        !machines.platforms.is_empty() && !machines.platforms.iter().any(|platform| self.allows(*platform))
    }

    fn allows(&self, platform: Platform) -> bool {
        let libc = if platform.is_musl { "musl" } else { "glibc" };
        is_allowed(platform.os, &self.os)
            && is_allowed(platform.cpu, &self.cpu)
            && (platform.os != "linux" || is_allowed(libc, &self.libc))
    }
}

/// Installers differ on a list that both names and negates a value, so naming it is enough here.
fn is_allowed(value: &str, list: &[String]) -> bool {
    list.iter().any(|item| item == value || item == "any")
        || list.iter().all(|item| item.strip_prefix('!').is_some_and(|negated| negated != value))
}
