//! A downloaded copy of OSV's data: a JSON file for each record, in folders or zips. One record is held at a time.

use std::{
    collections::{BTreeSet, HashMap},
    error::Error as StdError,
    fs::File,
    io::{BufReader, Read},
    path::Path,
    sync::Arc,
};

use shipdiff_archive::Ecosystem;
use walkdir::WalkDir;
use zip::ZipArchive;

use super::{
    Matches, Query,
    record::{Record, ecosystem_name},
};
use crate::{Error, PackageId};

const MAX_RECORD_BYTES: u64 = 16 << 20;

struct Search<'a> {
    queries: &'a [Query],
    by_package: HashMap<PackageId, Vec<usize>>,
    matches: Vec<Matches>,
    /// Those of which the copy has any record.
    ecosystems: BTreeSet<Ecosystem>,
}

pub(super) fn search(path: &Path, queries: &[Query]) -> Result<Vec<Matches>, Error> {
    let matches = queries.iter().map(|_| Matches::default()).collect();
    let mut search = Search { queries, by_package: HashMap::new(), matches, ecosystems: BTreeSet::new() };
    for (index, Query { package, .. }) in queries.iter().enumerate() {
        search.by_package.entry(PackageId::unchecked(package.ecosystem, package.name.clone())).or_default().push(index);
    }
    let unreadable =
        |file: &Path, cause: &dyn StdError| Error::Settings(format!("{} cannot be read: {cause}", file.display()));
    let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| entry.depth() == 0 || !is_hidden(&entry.file_name().to_string_lossy())) {
        let entry = entry.map_err(|error| unreadable(path, &error))?;
        if entry.file_type().is_file() {
            search.read_file(entry.path(), entry.depth() == 0).map_err(|error| unreadable(entry.path(), &*error))?;
        }
    }
    // Another ecosystem's copy would find nothing, and look like good news.
    match queries.iter().map(|query| query.package.ecosystem).find(|ecosystem| !search.ecosystems.contains(ecosystem)) {
        Some(missing) => {
            Err(Error::Settings(format!("{} has no records for {}", path.display(), ecosystem_name(missing))))
        }
        None => Ok(search.matches),
    }
}

fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
}

impl Search<'_> {
    fn read_file(&mut self, path: &Path, is_named: bool) -> Result<(), Box<dyn StdError>> {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("json") => self.read_record(File::open(path)?),
            extension if is_named || extension == Some("zip") => self.read_zip(File::open(path)?),
            _ => Ok(()),
        }
    }

    fn read_zip(&mut self, file: File) -> Result<(), Box<dyn StdError>> {
        let mut zip = ZipArchive::new(BufReader::new(file))?;
        for index in 0..zip.len() {
            let entry = zip.by_index(index)?;
            let name = entry.name()?.into_owned();
            if name.ends_with(".json") && !name.split('/').any(|part| part != "." && is_hidden(part)) {
                self.read_record(entry).map_err(|error| format!("{name}: {error}"))?;
            }
        }
        Ok(())
    }

    fn read_record(&mut self, reader: impl Read) -> Result<(), Box<dyn StdError>> {
        let mut bytes = Vec::new();
        if reader.take(MAX_RECORD_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_RECORD_BYTES {
            return Err(format!("it is over the limit of {} MiB", MAX_RECORD_BYTES >> 20).into());
        }
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let record: Arc<Record> =
            serde_json::from_slice(json).map_err(|error| format!("it is no OSV record: {error}"))?;
        for package in record.packages().collect::<BTreeSet<_>>() {
            self.ecosystems.insert(package.ecosystem);
            for &index in self.by_package.get(&package).into_iter().flatten() {
                let (query, matches) = (&self.queries[index], &mut self.matches[index]);
                if record.affects(&package, &query.to) {
                    matches.new.push(record.clone());
                }
                if query.from.as_ref().is_some_and(|from| record.affects(&package, from)) {
                    matches.old_ids.insert(record.id.clone());
                }
            }
        }
        Ok(())
    }
}
