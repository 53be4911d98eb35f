//! The results of a release's modules, in a form that can be kept for another process.
//!
//! Each names the contents that it was worked out from, and is used only for those. So notes can spare work, and can never
//! change an answer, whichever release they were made of.

use std::{
    hash::BuildHasher,
    sync::{Arc, PoisonError},
};

use foldhash::{HashSet, fast::FixedState};
use serde::{Deserialize, Serialize};
use shipdiff_archive::Snapshot;
use shipdiff_syntax::module::Loader;

use crate::{
    facts::store::Facts,
    graph::reference::{FileNames, ImportNames},
    id::FileKey,
    modules::Modules,
    sites::scanned::Scan,
};

/// Trees and flows are left out. They are larger than their texts, and reading them back would gain little on parsing.
#[derive(Default, Serialize, Deserialize)]
pub struct Notes {
    scans: Vec<((FileKey, Loader), Arc<Scan>)>,
    file_names: Vec<(FileKey, FileNames)>,
    import_names: Vec<(FileKey, Arc<ImportNames>)>,
}

impl Notes {
    /// Sites hold hashes whose function may differ between platforms. Notes serve only where this is the same.
    pub fn hash_function() -> u64 {
        FixedState::default().hash_one("notes")
    }

    pub fn add_to(&self, facts: &Facts) {
        for (module, scan) in &self.scans {
            let scans = facts.scans.get(module.clone(), Arc::default);
            scans.lock().unwrap_or_else(PoisonError::into_inner).push(scan.clone());
        }
        for (file, names) in &self.file_names {
            facts.file_names.get(file.clone(), || Some(names.clone()));
        }
        for (file, names) in &self.import_names {
            facts.import_names.get(file.clone(), || names.clone());
        }
    }

    /// Adds what `facts` knows of these files, and tells whether any of that was new. What is noted of other files stays,
    /// since they are those of the release's other archives.
    pub fn extend(&mut self, facts: &Facts, files: &Snapshot) -> bool {
        let (modules, count) = (Modules::new("", files, facts), self.count());
        self.extend_scans(&modules);
        let all_names = facts.file_names.entries().into_iter().filter_map(|(file, names)| Some((file, names?)));
        // Mere words are found again as quickly as they are read back.
        let parsed_names = all_names.filter(|(_, names)| names.parsed_for.is_some());
        add_missing(&mut self.file_names, parsed_names, &modules);
        add_missing(&mut self.import_names, facts.import_names.entries(), &modules);
        self.count() > count
    }

    fn extend_scans(&mut self, modules: &Modules) {
        let is_of_these_files = |scan: &Scan| scan.reads.files.iter().all(|file| modules.has(file));
        let noted = self.scans.iter().filter(|((file, _), scan)| modules.has(file) && is_of_these_files(scan));
        let noted: HashSet<_> = noted.map(|(module, _)| module.clone()).collect();
        for (module, scans) in modules.facts.scans.entries() {
            if noted.contains(&module) || !modules.has(&module.0) {
                continue;
            }
            let scans = scans.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(scan) = scans.iter().rfind(|scan| is_of_these_files(scan)) {
                self.scans.push((module, scan.clone()));
            }
        }
    }

    fn count(&self) -> usize {
        self.scans.len() + self.file_names.len() + self.import_names.len()
    }
}

fn add_missing<T>(noted: &mut Vec<(FileKey, T)>, known: impl IntoIterator<Item = (FileKey, T)>, modules: &Modules) {
    let noted_files: HashSet<_> = noted.iter().map(|(file, _)| file.clone()).collect();
    noted.extend(known.into_iter().filter(|(file, _)| !noted_files.contains(file) && modules.has(file)));
}
