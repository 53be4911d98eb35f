//! Tells whose values can depend on some files.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use shipdiff_archive::File;

use super::imports::Import;
use crate::release::Release;

impl<'a> Release<'a> {
    /// The other files that import one of `paths`, however indirectly, in order. An import for which `is_suspect` holds
    /// counts as one of those.
    pub fn importers_of(
        &self,
        paths: &HashSet<&str>,
        is_suspect: impl Fn(&File, &Import) -> bool + Sync,
    ) -> Vec<&'a File> {
        let examine = |file: &'a File| {
            let imports = self.imports_of(file);
            let is_direct = |import: &Import| {
                import.found.is_some_and(|found| paths.contains(found.path.as_str())) || is_suspect(file, import)
            };
            let is_importer = imports.iter().any(is_direct);
            (file, is_importer, imports.into_iter().filter_map(|import| import.found).collect::<Vec<_>>())
        };
        let others = self.files.files().par_iter().with_max_len(16).filter(|file| !paths.contains(file.path.as_str()));
        let (mut importers, mut pending) = (HashMap::<&str, Vec<&File>>::default(), Vec::new());
        for (file, is_importer, imported) in others.map(examine).collect::<Vec<_>>() {
            if is_importer {
                pending.push(file);
            } else {
                imported.into_iter().for_each(|target| importers.entry(&target.path).or_default().push(file));
            }
        }
        let mut found = Vec::new();
        while let Some(file) = pending.pop() {
            found.push(file);
            pending.extend(importers.remove(file.path.as_str()).unwrap_or_default());
        }
        found.sort_unstable_by_key(|file| &file.path);
        found.dedup_by_key(|file| &file.path);
        found
    }
}
