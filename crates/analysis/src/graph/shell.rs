//! Finds the files that a shell runs, which need neither a script's name nor a shebang.

use foldhash::HashMap;
use shipdiff_archive::{File, Snapshot};
use shipdiff_syntax::{module::Loader, paths::file_name};

use crate::words::Use;

/// Whether a word of a command line is run by a shell: `run` in `sh run`, or `./run`, which needs no shebang.
pub fn is_script(word: &str, how: Use) -> bool {
    how == Use::Runs(Loader::Shell) || (word.starts_with("./") && !file_name(word).contains('.'))
}

/// The files of a package that have not yet been read as shell scripts.
pub struct ShellScripts<'a> {
    package: &'a Snapshot,
    /// By their names in lower case. Most packages never need it.
    unread: Option<HashMap<String, Vec<&'a File>>>,
}

impl<'a> ShellScripts<'a> {
    pub fn new(package: &'a Snapshot) -> Self {
        Self { package, unread: None }
    }

    /// The files that `path` can mean from any folder. Each is given only once.
    pub fn take(&mut self, path: &str) -> Vec<&'a File> {
        let unread = self.unread.get_or_insert_with(|| {
            let mut by_name: HashMap<_, Vec<_>> = HashMap::default();
            for file in self.package.files() {
                by_name.entry(file_name(&file.path).to_lowercase()).or_default().push(file);
            }
            by_name
        });
        let mut files = unread.remove(&file_name(path).to_lowercase()).unwrap_or_default();
        // A shell refuses a file with a NUL in its first line, as any compiled program has.
        files.retain(|file| !file.contents.iter().take_while(|byte| **byte != b'\n').any(|byte| *byte == 0));
        files
    }
}
