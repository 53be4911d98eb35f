//! Whether a release touches some paths, a text or a name of the API. Only a name takes any parsing.

use std::slice;

use memchr::memmem::Finder;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use shipdiff_analysis::facts::Facts;
use shipdiff_archive::File;
use shipdiff_base::error::{Error, Result};
use shipdiff_diff::{Change, Edit, Status, patch};
use shipdiff_surface::{
    changes::compare,
    definition::{Definition, locate},
};
use utoipa::ToSchema;

use crate::{api::is_named, filter::PathFilter, pair::Pair, step::edits_of};

const MAX_NAME_CHANGES: usize = 20;

/// A release must touch each of the three that is given.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Probe {
    pub paths: Vec<String>,
    /// A file touches it if it holds it more or fewer times than before, as for `git log -S`.
    pub text: Option<String>,
    pub name: Option<String>,
    pub detail: Detail,
}

/// What is wanted besides the files that are touched.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Detail {
    #[default]
    Nothing,
    Edits,
    Patch,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Touch {
    pub is_touched: bool,
    pub files: Vec<TouchedFile>,
    /// Those of each file, if they are wanted.
    pub edits: Vec<Vec<Edit>>,
    /// What became of the name, in words.
    pub name_changes: Vec<String>,
    pub patch: Option<String>,
    /// The paths and the name that neither release has.
    pub unknown: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct TouchedFile {
    pub path: String,
    pub old_path: Option<String>,
    pub status: Status,
    pub additions: usize,
    pub deletions: usize,
}

impl Probe {
    /// Whether a release can fail to touch it.
    pub fn narrows(&self) -> bool {
        !self.paths.is_empty() || self.text.is_some() || self.name.is_some()
    }
}

impl Pair {
    pub fn probe(&self, probe: &Probe, facts: &Facts) -> Result<Touch> {
        let filter = PathFilter::new(&probe.paths)?;
        let mut touch = Touch { unknown: self.unknown_paths(&probe.paths)?, ..Touch::default() };
        let mut changes = self.changes(&filter);
        if let Some(text) = &probe.text {
            let finder = Finder::new(text);
            changes.retain(|change| changes_count(*change, &finder, &filter));
        }
        touch.is_touched = !changes.is_empty();
        if let Some(name) = &probe.name {
            let defined_in = self.probe_name(name, facts, &mut touch);
            changes.retain(|change| {
                change.old().into_iter().chain(change.new()).any(|file| defined_in.contains(&file.path))
            });
            touch.is_touched &= !touch.name_changes.is_empty();
        }
        let edits: Vec<_> = changes.par_iter().map(|change| edits_of(*change)).collect();
        touch.files = changes.iter().zip(&edits).map(|(change, edits)| TouchedFile::new(*change, edits)).collect();
        match probe.detail {
            Detail::Nothing => {}
            Detail::Edits => touch.edits = edits,
            Detail::Patch => touch.patch = Some(patch_of(&changes)?),
        }
        Ok(touch)
    }

    fn unknown_paths(&self, wanted: &[String]) -> Result<Vec<String>> {
        let (files, mut unknown) = (self.paths(), Vec::new());
        for path in wanted {
            let filter = PathFilter::new(slice::from_ref(path))?;
            if !files.iter().any(|file| filter.allows(file)) {
                unknown.push(path.clone());
            }
        }
        Ok(unknown)
    }

    /// Notes what became of the name, and gives the files that define it.
    fn probe_name(&self, name: &str, facts: &Facts, touch: &mut Touch) -> Vec<String> {
        let (old, new) = self.releases(facts);
        let mut changes = compare(&old, &new, &[name.to_owned()]).changes;
        changes.retain(|change| is_named(change, name));
        let described =
            changes.iter().map(|change| format!("`{}` {}: {}", change.title(), change.change, change.detail));
        touch.name_changes =
            described.take(MAX_NAME_CHANGES).map(|text| text.trim_end_matches(": ").to_owned()).collect();

        let (before, after) = (locate(&old, name), locate(&new, name));
        if changes.is_empty() && before.is_none() && after.is_none() {
            touch.unknown.push(name.to_owned());
        }
        let [before, after] = [before, after].map(|located| located.map_or(Vec::new(), |located| located.definitions));
        if changes.is_empty() && !texts(&before).eq(texts(&after)) {
            touch.name_changes.push(format!("the definition of `{name}` is edited"));
        }
        let of_definitions = before.into_iter().chain(after).map(|definition| definition.path);
        of_definitions.chain(changes.into_iter().filter_map(|change| change.path)).collect()
    }
}

fn texts(definitions: &[Definition]) -> impl Iterator<Item = &str> {
    definitions.iter().map(|definition| definition.text.as_str())
}

/// As in git, a file that is renamed into or out of the filter's paths counts as added or removed.
fn changes_count(change: Change, text: &Finder, filter: &PathFilter) -> bool {
    let count = |file: Option<&File>| match file {
        Some(file) if filter.allows(&file.path) => text.find_iter(&file.contents).count(),
        _ => 0,
    };
    count(change.old()) != count(change.new())
}

fn patch_of(changes: &[Change]) -> Result<String> {
    let mut text = Vec::new();
    patch::write(changes, patch::Options::default(), &mut text)
        .map_err(|error| Error::internal("the patch cannot be written", error))?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

impl TouchedFile {
    fn new(change: Change, edits: &[Edit]) -> Self {
        Self {
            path: change.path().to_owned(),
            old_path: change.old_path().map(str::to_owned),
            status: change.status(),
            additions: edits.iter().map(|edit| edit.new.len()).sum(),
            deletions: edits.iter().map(|edit| edit.old.len()).sum(),
        }
    }
}
