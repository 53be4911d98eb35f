use foldhash::{HashMap, HashSet};

use crate::{Error, File, Limits, OddityKind, Snapshot, oddity::Oddities};

/// The folder that an installer is writing into.
pub(crate) struct Tree {
    pub oddities: Oddities,
    files: Vec<File>,
    by_path: HashMap<String, usize>,
    folders: HashSet<String>,
    limits: Limits,
}

pub(crate) enum Placement<'a> {
    Added,
    /// A file of that path is there. The caller decides what replacing it means.
    Duplicate {
        present: &'a mut File,
        later: File,
    },
    /// The path is a folder, or one of its folders is a file.
    Conflict(File),
}

impl Tree {
    pub fn new(limits: Limits) -> Self {
        let (files, by_path, folders, oddities) = Default::default();
        Self { oddities, files, by_path, folders, limits }
    }

    pub fn place(&mut self, file: File) -> Result<Placement<'_>, Error> {
        if let Some(&index) = self.by_path.get(&file.path) {
            let present = &mut self.files[index];
            let differs = present.contents != file.contents || present.mode != file.mode;
            let message = "the archive has this path more than once, and the last one is installed";
            self.oddities.record(OddityKind::Duplicate, Some(&file.path), message, differs);
            return Ok(Placement::Duplicate { present, later: file });
        }
        let parents = file.path.rmatch_indices('/').map(|(end, _)| &file.path[..end]);
        let new_folders: Vec<&str> = parents.take_while(|it| !self.folders.contains(*it)).collect();
        if self.folders.contains(&file.path) || new_folders.iter().any(|it| self.by_path.contains_key(*it)) {
            return Ok(Placement::Conflict(file));
        }
        // Folders are not files, but deep paths would otherwise buy unbounded memory with a few entries.
        self.limits.check_files((self.files.len() + 1).max((self.folders.len() + new_folders.len()) / 2))?;
        self.folders.extend(new_folders.into_iter().map(str::to_owned));
        self.by_path.insert(file.path.clone(), self.files.len());
        self.files.push(file);
        Ok(Placement::Added)
    }

    pub fn files(&self) -> &[File] {
        &self.files
    }

    pub fn file_mut(&mut self, path: &str) -> Option<&mut File> {
        self.by_path.get(path).map(|index| &mut self.files[*index])
    }

    pub fn finish(mut self) -> Snapshot {
        let mut by_lowercase: HashMap<String, &File> = HashMap::default();
        by_lowercase.reserve(self.files.len());
        for file in &self.files {
            if let Some(twin) = by_lowercase.insert(file.path.to_lowercase(), file) {
                let message = format!("it replaces {} on a disk that ignores case", twin.path);
                let differs = twin.contents != file.contents;
                self.oddities.record(OddityKind::PathConflict, Some(&file.path), message, differs);
            }
        }
        Snapshot::new(self.files, self.oddities.finish())
    }
}

/// Whether Linux could create a file of this path.
pub(crate) fn is_creatable(path: &[u8]) -> bool {
    path.len() < 4096 && !path.contains(&0) && path.split(|byte| *byte == b'/').all(|name| name.len() <= 255)
}

/// Resolves `.`, `..` and empty segments. `None` if the path leaves the root.
pub(crate) fn normalize(path: &[u8]) -> Option<Vec<u8>> {
    let mut segments = Vec::new();
    for segment in path.split(|byte| *byte == b'/') {
        match segment {
            b"" | b"." => {}
            b".." => {
                segments.pop()?;
            }
            name => segments.push(name),
        }
    }
    Some(segments.join(&b'/'))
}
