//! Finds imports that read as they did, and load something else because a file moved or was added.
//!
//! ```text
//! index.js    require("./auth")      auth/index.js before
//! test/auth.js → auth.js             auth.js now
//! ```

use foldhash::HashMap;
use rayon::prelude::*;
use shipdiff_analysis::{
    graph::{Import, Reference},
    release::Release,
    words::Use,
};
use shipdiff_archive::File;
use shipdiff_diff::Change;

pub struct Redirect<'a> {
    pub importer: &'a str,
    pub specifier: String,
    pub before: Option<&'a str>,
    pub after: Option<&'a str>,
}

/// By the new path of a moved or added file that is the cause.
#[derive(Default)]
pub struct Redirects<'a>(HashMap<&'a str, Redirect<'a>>);

impl<'a> Redirects<'a> {
    pub fn find(old: &'a Release<'a>, new: &'a Release<'a>, changes: &[Change<'a>]) -> Self {
        let mut found = Self::default();
        if changes.iter().all(|change| change.old().is_some() && change.old_path().is_none()) {
            return found;
        }
        let search = Search {
            old,
            new,
            changes: changes.iter().map(|change| (change.path(), *change)).collect(),
            moves: changes.iter().filter_map(|change| Some((change.old_path()?, change.path()))).collect(),
        };
        let files = new.files.files().par_iter().with_max_len(16);
        for (cause, redirect) in files.flat_map_iter(|file| search.redirects_in(file)).collect::<Vec<_>>() {
            found.0.entry(cause).or_insert(redirect);
        }
        found
    }

    /// How moving a file to `path`, or adding one there, changes what is loaded.
    pub fn by(&self, path: &str) -> Option<&Redirect<'a>> {
        self.0.get(path)
    }
}

struct Search<'a> {
    old: &'a Release<'a>,
    new: &'a Release<'a>,
    changes: HashMap<&'a str, Change<'a>>,
    /// By its old path, where each renamed file went.
    moves: HashMap<&'a str, &'a str>,
}

impl<'a> Search<'a> {
    /// Each with its cause.
    fn redirects_in(&self, file: &'a File) -> Vec<(&'a str, Redirect<'a>)> {
        let (importer, mut found) = (file.path.as_str(), Vec::new());
        let Some(old_file) = self.changes.get(importer).map_or(Some(file), |change| change.old()) else { return found };
        let is_moved = |path: &&str| self.changes.get(path).is_some_and(|change| change.old_path().is_some());
        let is_added = |path: &&str| self.changes.get(path).is_some_and(|change| change.old().is_none());
        for Import { way, name, found: after } in self.new.imports_of(file) {
            let after = after.map(|file| file.path.as_str());
            let added = after.filter(is_added);
            if self.moves.is_empty() && added.is_none() {
                continue;
            }
            let before = self.old.modules.resolve(&old_file.path, way, &name).map(|file| file.path.as_str());
            let went_to = before.and_then(|path| self.moves.get(path).copied());
            if went_to.or(before) == after || !imports(self.new, file, &name) || !imports(self.old, old_file, &name) {
                continue;
            }
            for cause in [went_to, after, Some(importer)].into_iter().flatten().filter(is_moved).chain(added) {
                found.push((cause, Redirect { importer, specifier: name.clone(), before, after }));
            }
        }
        found
    }
}

/// Whether the name is more than a string or a comment. In a file that cannot be parsed, it may be.
fn imports<'a>(release: &Release<'a>, file: &'a File, name: &str) -> bool {
    let import = Reference { name: name.to_owned(), how: Use::Imports };
    release.source(file).is_some_and(|source| !source.is_parsed || source.references.binary_search(&import).is_ok())
}
