//! Finds imports that read as they did, and load something else because a file moved or was added.
//!
//! ```text
//! index.js    require("./auth")      auth/index.js before
//! test/auth.js → auth.js             auth.js now
//! ```

use foldhash::HashMap;
use shipdiff_archive::{File, Snapshot};
use shipdiff_diff::Change;

use super::{Code, Facts, resolve, targets::Targets};
use crate::{
    Subject,
    program::{Detail, references::Use},
};

pub(crate) struct Redirect<'a> {
    pub importer: &'a str,
    pub specifier: String,
    pub before: Option<&'a str>,
    pub after: Option<&'a str>,
}

pub(super) struct Redirects<'a, 'g> {
    subject: &'g Subject<'a>,
    targets: &'g Targets<'a>,
    /// By its old path, where each renamed file went.
    moves: HashMap<&'a str, &'a str>,
    has_added_files: bool,
    /// By the new path of a moved or added file that is the cause.
    pub found: HashMap<&'a str, Redirect<'a>>,
}

impl<'a, 'g> Redirects<'a, 'g> {
    pub fn new(subject: &'g Subject<'a>, changes: &[Change<'a>], targets: &'g Targets<'a>) -> Self {
        let moves = changes.iter().filter_map(|change| Some((change.old_path()?, change.path()))).collect();
        let has_added_files = changes.iter().any(|change| change.old().is_none());
        Self { subject, targets, moves, has_added_files, found: HashMap::default() }
    }

    pub fn check(&mut self, file: &'a File, code: &Code, facts: &Facts) {
        let Some(old_file) = self.targets.get(&file.path).map_or(Some(file), Change::old) else { return };
        if self.moves.is_empty() && !self.has_added_files {
            return;
        }
        let (loader, mut old_code) = (code.dialect.loader(), None);
        for reference in code.program.references.iter().filter(|reference| reference.how == Use::Imports) {
            let loaded = |package: &'a Snapshot, importer: &File| {
                resolve::import(package, &importer.path, loader, &reference.name).map(|file| file.path.as_str())
            };
            let after = loaded(self.subject.new, file);
            let added = after.filter(|path| self.targets.get(path).is_some_and(|change| change.old().is_none()));
            if self.moves.is_empty() && added.is_none() {
                continue;
            }
            let before = loaded(self.subject.old, old_file);
            let went_to = before.and_then(|path| self.moves.get(path).copied());
            if went_to.or(before) == after {
                continue;
            }
            let old_code = old_code.get_or_insert_with(|| facts.code(old_file, Detail::default()).ok().flatten());
            if old_code.as_ref().is_some_and(|code| code.program.references.binary_search(reference).is_err()) {
                continue;
            }
            let is_moved = |path: &&str| self.targets.get(path).is_some_and(|change| change.old_path().is_some());
            let importer = file.path.as_str();
            for cause in
                [went_to, after, Some(importer)].into_iter().flatten().filter(is_moved).chain(added).collect::<Vec<_>>()
            {
                let redirect = Redirect { importer, specifier: reference.name.clone(), before, after };
                self.found.entry(cause).or_insert(redirect);
            }
        }
    }
}
