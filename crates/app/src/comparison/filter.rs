use globset::{Glob, GlobSet};
use shipdiff_diff::Change;

use super::FileSummary;
use crate::error::{Error, Result};

/// Narrows a comparison to some files, folders or patterns, as git's pathspecs do. The default allows everything.
#[derive(Default)]
pub struct PathFilter {
    /// `None` allows everything.
    paths: Option<Vec<String>>,
    patterns: GlobSet,
}

impl PathFilter {
    pub fn new(paths: &[String]) -> Result<Self> {
        let paths: Vec<_> =
            paths.iter().map(|it| it.trim_start_matches("./").trim_end_matches('/').to_owned()).collect();
        if paths.is_empty() || paths.iter().any(|it| it.is_empty() || it == ".") {
            return Ok(Self::default());
        }
        // What is no pattern, such as `[id.js`, can still be a path.
        let patterns = GlobSet::new(paths.iter().filter_map(|it| Glob::new(it).ok()));
        Ok(Self {
            patterns: patterns.map_err(|error| Error::bad_request(format!("a path filter is invalid: {error}")))?,
            paths: Some(paths),
        })
    }

    /// A renamed file is kept if either of its paths is allowed.
    pub fn apply<'a>(&self, changes: &[Change<'a>]) -> Vec<Change<'a>> {
        changes
            .iter()
            .copied()
            .filter(|it| self.allows(it.path()) || it.old_path().is_some_and(|old| self.allows(old)))
            .collect()
    }

    pub fn keeps(&self, file: &FileSummary) -> bool {
        self.allows(&file.path) || file.old_path.as_ref().is_some_and(|old| self.allows(old))
    }

    pub fn allows(&self, path: &str) -> bool {
        let holds =
            |wanted: &String| path.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        self.paths.as_ref().is_none_or(|it| it.iter().any(holds) || self.patterns.is_match(path))
    }
}
