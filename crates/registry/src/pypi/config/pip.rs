//! pip's settings.

use std::{collections::BTreeMap, path::Path};

use ini::{Ini, ParseOption};

use super::{Source, is_true};
use crate::{Error, environment::Environment, locations, settings_file};

struct Entry {
    value: String,
    /// The setting as its user knows it, for messages.
    setting: String,
}

#[derive(Default)]
pub(super) struct Pip {
    entries: BTreeMap<String, Entry>,
    pub has_index_variable: bool,
}

impl Pip {
    /// Reads the weakest source first, and a key keeps the last value that it gets.
    pub fn load(environment: &Environment) -> Result<Self, Error> {
        let mut files = Vec::new();
        for path in locations::pip_files(environment, &Path::exists).into_iter().rev() {
            files.push((parse(&path)?, path));
        }
        let mut pip = Self { has_index_variable: environment.variable("PIP_INDEX_URL").is_some(), ..Self::default() };
        // `[install]` in any file beats `[global]` in every file.
        for section in ["global", "install"] {
            for (ini, path) in &files {
                for (key, value) in ini.section(Some(section)).into_iter().flat_map(|section| section.iter()) {
                    pip.set(key, value, format!("`{key}` in {}", path.display()));
                }
            }
        }
        for (variable, key, value) in environment.with_prefix("PIP_") {
            pip.set(key, value, variable.into());
        }
        Ok(pip)
    }

    fn set(&mut self, key: &str, value: &str, setting: String) {
        let key = key.trim_start_matches("--").to_ascii_lowercase().replace('_', "-");
        if !value.trim().is_empty() {
            self.entries.insert(key, Entry { value: value.trim().into(), setting });
        }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.entries.get(key).map(|entry| entry.value.as_str())
    }

    pub fn index(&self) -> Option<Result<Source, Error>> {
        self.entries.get("index-url").map(|entry| Source::new(&entry.value, &entry.setting))
    }

    /// The setting that turns every index off, if one does.
    pub fn no_index(&self) -> Option<String> {
        let entry = self.entries.get("no-index")?;
        is_true(&entry.value).then(|| entry.setting.clone())
    }

    pub fn extra_indexes(&self) -> Result<Vec<Source>, Error> {
        let Some(entry) = self.entries.get("extra-index-url") else { return Ok(Vec::new()) };
        entry.value.split_whitespace().map(|address| Source::new(address, &entry.setting)).collect()
    }
}

fn parse(path: &Path) -> Result<Ini, Error> {
    let options = ParseOption {
        enabled_quote: false,
        enabled_escape: false,
        enabled_indented_mutiline_value: true,
        ..ParseOption::default()
    };
    Ini::load_from_str_opt(&settings_file::text(path)?, options)
        .map_err(|error| settings_file::invalid(path, Some(error.line)))
}
