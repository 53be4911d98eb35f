//! Checks a wheel's `RECORD`, which pip does not.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use foldhash::HashSet;
use rayon::prelude::*;
use sha2::{Digest, Sha256, Sha384, Sha512};
use shipdiff_archive::{File, Snapshot};

/// The name of a file that lies directly in a wheel's own `.dist-info` folder.
pub(crate) fn dist_info_file(path: &str) -> Option<&str> {
    path.split_once('/').filter(|(folder, _)| folder.ends_with(".dist-info")).map(|(_, name)| name)
}

/// Something untrue or missing in a `RECORD`.
pub(crate) struct Fault {
    pub line: Option<usize>,
    pub message: String,
}

pub(crate) fn faults(record: &File, wheel: &Snapshot) -> Vec<Fault> {
    let reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(&record.contents[..]);
    let rows: Vec<_> = match reader.into_records().collect() {
        Ok(rows) => rows,
        Err(error) => return vec![Fault { line: None, message: format!("it cannot be read: {error}") }],
    };
    // RECORD and its signatures cannot hold their own hashes.
    let is_exempt =
        |path: &str| path.strip_prefix(&record.path).is_some_and(|rest| ["", ".jws", ".p7s"].contains(&rest));
    let mut listed = HashSet::default();
    let rows: Vec<(&csv::StringRecord, bool)> =
        rows.iter().map(|row| (row, listed.insert(row.get(0).unwrap_or_default()))).collect();
    let check = |(row, is_first): &(&csv::StringRecord, bool)| {
        let message = match (row.iter().collect::<Vec<_>>().as_slice(), wheel.file(row.get(0)?)) {
            ([path, ..], _) if !is_first => format!("{path} is listed twice"),
            ([path, "", ""], _) if is_exempt(path) => return None,
            ([path, _, _], None) if path.ends_with('/') => return None,
            ([path, ..], None) => format!("{path} is listed but is not in the wheel"),
            ([_, hash, size], Some(file)) if matches(hash, size, file) => return None,
            (_, Some(file)) => format!("the hash or size given for {} is not that of the file", file.path),
            ([], None) => return None,
        };
        Some(Fault { line: row.position().map(|it| it.line() as usize), message })
    };
    let mut faults: Vec<_> = rows.par_iter().filter_map(check).collect();
    let unlisted = wheel.files().iter().filter(|it| !listed.contains(it.path.as_str()) && !is_exempt(&it.path));
    faults.extend(
        unlisted.map(|it| Fault { line: None, message: format!("{} is in the wheel but is not listed", it.path) }),
    );
    faults
}

fn matches(hash: &str, size: &str, file: &File) -> bool {
    let (algorithm, value) = hash.split_once('=').unwrap_or_default();
    let actual = match algorithm {
        "sha256" => Sha256::digest(&file.contents).to_vec(),
        "sha384" => Sha384::digest(&file.contents).to_vec(),
        "sha512" => Sha512::digest(&file.contents).to_vec(),
        _ => return false,
    };
    BASE64_URL_SAFE_NO_PAD.encode(actual) == value.trim_end_matches('=') && size == file.contents.len().to_string()
}
