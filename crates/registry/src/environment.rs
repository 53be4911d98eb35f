//! What the package managers know of the machine, as a value, so that every platform can be tested on any.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Platform {
    /// And the other kinds of Unix.
    Linux,
    MacOs,
    Windows,
}

/// It has no `Debug`, because variables hold tokens.
#[derive(Clone)]
pub(crate) struct Environment {
    pub platform: Platform,
    pub current_dir: Option<PathBuf>,
    pub home: Option<PathBuf>,
    pub is_root: bool,
    variables: BTreeMap<String, String>,
}

impl Environment {
    pub fn current() -> Self {
        let platform = match env::consts::OS {
            "windows" => Platform::Windows,
            "macos" => Platform::MacOs,
            _ => Platform::Linux,
        };
        let variables =
            env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self {
            platform,
            current_dir: env::current_dir().ok(),
            home: env::home_dir().or_else(dirs::home_dir),
            is_root: is_root(),
            variables: variables.collect(),
        }
    }

    /// As an installer that runs in the project sees it.
    pub fn of_project(settings: &crate::Settings) -> Self {
        let current = Self::current();
        Self { current_dir: settings.project.clone().or(current.current_dir), ..current }
    }

    #[cfg(test)]
    pub fn example(platform: Platform, variables: &[(&str, &str)]) -> Self {
        let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Self { platform, current_dir: None, home: Some("/home".into()), is_root: false, variables }
    }

    /// Adds the variables of a `.env` file that are not set yet. Such a file is mostly for the application, so a line
    /// that cannot be read is no reason to stop.
    pub fn add_dotenv(&mut self, path: &Path) {
        let text = crate::settings_file::text(path).unwrap_or_default();
        for (name, value) in dotenvy::from_read_iter(text.as_bytes()).flatten() {
            self.variables.entry(name).or_insert(value);
        }
    }

    /// A variable's value, unless it is unset or empty.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.raw_variable(name).filter(|value| !value.is_empty())
    }

    fn raw_variable(&self, name: &str) -> Option<&str> {
        let value = match self.platform {
            Platform::Windows => self.variables.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?.1,
            _ => self.variables.get(name)?,
        };
        Some(value)
    }

    /// The name, the rest of the name and the value of each variable that starts with `prefix` in any case.
    pub fn with_prefix<'a>(&'a self, prefix: &'a str) -> impl DoubleEndedIterator<Item = (&'a str, &'a str, &'a str)> {
        self.variables.iter().filter_map(move |(name, value)| {
            let (start, rest) = name.split_at_checked(prefix.len())?;
            (start.eq_ignore_ascii_case(prefix) && !value.is_empty()).then_some((name.as_str(), rest, value.as_str()))
        })
    }

    /// `below` in the folder that a variable names.
    pub fn in_folder(&self, variable: &str, below: &str) -> Option<PathBuf> {
        Some(Path::new(self.variable(variable)?).join(below))
    }

    pub fn in_home(&self, below: &str) -> Option<PathBuf> {
        Some(self.home.as_ref()?.join(below))
    }

    /// A path from a setting, which may start with `~`.
    pub fn path(&self, text: &str) -> PathBuf {
        let below = text.strip_prefix("~/").or_else(|| text.strip_prefix("~\\"));
        below.and_then(|below| self.in_home(below)).unwrap_or_else(|| text.into())
    }

    /// Fills in `${NAME}`, which stays as it is if the variable is unset, npm's `${NAME?}`, and pnpm's and yarn's
    /// `${NAME-fallback}` and `${NAME:-fallback}`.
    pub fn expand(&self, mut text: &str) -> String {
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once("${")
            && let Some((reference, after)) = rest.split_once('}')
        {
            expanded += before;
            match self.resolve(reference) {
                Some(value) => expanded += value,
                None => expanded += &format!("${{{reference}}}"),
            }
            text = after;
        }
        expanded + text
    }

    fn resolve<'a>(&'a self, reference: &'a str) -> Option<&'a str> {
        if let Some(value) = self.raw_variable(reference) {
            Some(value)
        } else if let Some((name, fallback)) = reference.split_once(":-") {
            self.variable(name).or(Some(fallback))
        } else if let Some((name, fallback)) = reference.split_once('-') {
            self.raw_variable(name).or(Some(fallback))
        } else {
            self.raw_variable(reference.strip_suffix('?')?).or(Some(""))
        }
    }
}

#[cfg(target_os = "linux")]
fn is_root() -> bool {
    use std::os::unix::fs::MetadataExt;
    std::fs::metadata("/proc/self").is_ok_and(|process| process.uid() == 0)
}

#[cfg(not(target_os = "linux"))]
fn is_root() -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_every_kind_of_reference() {
        let environment = Environment::example(Platform::Linux, &[("SET", "a"), ("EMPTY", "")]);
        let text = "${SET} ${set} [${NO?}] ${SET:-b} ${EMPTY:-b} [${EMPTY-b}] ${NO-b-c} ${open";
        assert_eq!(environment.expand(text), "a ${set} [] a b [] b-c ${open");
    }
}
