use std::{cmp::Reverse, collections::BTreeSet};

use globset::{Glob, GlobSet};
use shipdiff_base::error::{Error, Result};
use shipdiff_diff::Change;

use crate::file::FileSummary;

/// Edit distance is quadratic, so it is measured for only so many paths, and so much of each.
const MAX_CANDIDATES: usize = 200;
const MAX_MEASURED_CHARS: usize = 300;

/// Narrows a comparison to some files, folders or patterns, as git's pathspecs do. The default allows everything.
#[derive(Default)]
pub struct PathFilter(Vec<Pathspec>);

struct Pathspec {
    /// Empty for the whole package.
    text: String,
    /// What is no pattern, such as `[id.js`, can still be a path.
    pattern: GlobSet,
}

impl Pathspec {
    fn new(text: &str) -> Result<Self> {
        let text = text.trim_start_matches("./").trim_end_matches('/');
        let text = if text == "." { "" } else { text };
        let pattern = GlobSet::new(Glob::new(text))
            .map_err(|error| Error::bad_request(format!("a path filter is invalid: {error}")))?;
        Ok(Self { text: text.to_owned(), pattern })
    }

    fn matches(&self, path: &str) -> bool {
        let holds = path.strip_prefix(&self.text).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        self.text.is_empty() || holds || self.pattern.is_match(path)
    }
}

impl PathFilter {
    pub fn new(paths: &[String]) -> Result<Self> {
        paths.iter().map(|path| Pathspec::new(path)).collect::<Result<_>>().map(Self)
    }

    /// Fails for a path that matches no file of either release, changed or not. Showing nothing for a mistyped path
    /// would read as "it did not change".
    pub fn check(&self, files: &[&str]) -> Result<()> {
        let is_unknown = |wanted: &&Pathspec| !wanted.text.is_empty() && !files.iter().any(|file| wanted.matches(file));
        let Some(Pathspec { text, .. }) = self.0.iter().find(is_unknown) else { return Ok(()) };
        let error = Error::not_found(format!("{text} matches no file of either release"));
        Err(match nearest(text, files) {
            Some(path) => error.with_hint(format!("the nearest path is {path}")),
            None => error,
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
        self.0.is_empty() || self.0.iter().any(|wanted| wanted.matches(path))
    }
}

/// The file or folder that `wanted` most likely means. One that only has more folders in front comes first.
fn nearest<'a>(wanted: &str, files: &[&'a str]) -> Option<&'a str> {
    let folders: BTreeSet<_> = files.iter().filter_map(|file| Some(file.rsplit_once('/')?.0)).collect();
    // A folder is a poor answer for what has a file's extension.
    let may_be_folder = !wanted.rsplit('/').next().unwrap_or_default().contains('.');
    let mut candidates = files.to_vec();
    if may_be_folder {
        candidates.extend(folders);
    }
    candidates.sort_by_cached_key(|path| (Reverse(shared_ends(wanted, path)), *path));
    candidates.truncate(MAX_CANDIDATES);
    let cut = |path: &str| path.chars().take(MAX_MEASURED_CHARS).collect::<String>();
    let as_ending = format!("/{wanted}");
    candidates
        .into_iter()
        .min_by_key(|path| (!path.ends_with(&as_ending), strsim::levenshtein(&cut(wanted), &cut(path))))
}

/// How many bytes two paths share at their start and at their end.
fn shared_ends(a: &str, b: &str) -> usize {
    let start = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    start + a.bytes().rev().zip(b.bytes().rev()).take_while(|(a, b)| a == b).count()
}
