//! Checks a wheel's `RECORD`, which pip does not.

use aws_lc_rs::digest::{SHA256, SHA384, SHA512, digest};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use foldhash::HashSet;
use shipdiff_archive::{File, Snapshot};

/// Some builders list folders with it.
const HASH_OF_NOTHING: &str = "sha256=47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU";

/// The name of a file that lies directly in a wheel's own `.dist-info` folder.
pub fn dist_info_file(path: &str) -> Option<&str> {
    path.split_once('/').filter(|(folder, _)| folder.ends_with(".dist-info")).map(|(_, name)| name)
}

/// Something untrue or missing in a `RECORD`.
#[derive(Clone)]
pub struct Fault {
    pub line: Option<usize>,
    pub kind: FaultKind,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum FaultKind {
    Unreadable { reason: String },
    ListedTwice(String),
    NotInWheel(String),
    WrongHash(String),
    NotListed(String),
}

impl FaultKind {
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::Unreadable { .. } => None,
            Self::ListedTwice(path) | Self::NotInWheel(path) | Self::WrongHash(path) | Self::NotListed(path) => {
                Some(path)
            }
        }
    }
}

pub fn faults(record: &File, wheel: &Snapshot) -> Vec<Fault> {
    let reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(&record.contents[..]);
    let rows: Vec<_> = match reader.into_records().collect() {
        Ok(rows) => rows,
        Err(error) => return vec![Fault { line: None, kind: FaultKind::Unreadable { reason: error.to_string() } }],
    };
    // RECORD and its signatures cannot hold their own hashes.
    let is_exempt =
        |path: &str| path.strip_prefix(&record.path).is_some_and(|rest| ["", ".jws", ".p7s"].contains(&rest));
    let (mut faults, mut listed) = (Vec::new(), HashSet::default());
    let mut seen_rows = HashSet::default();
    for row in &rows {
        let fields: Vec<&str> = row.iter().collect();
        // A packer that adds a file twice repeats its row, which claims nothing new.
        if !seen_rows.insert(fields.clone()) {
            continue;
        }
        let Some((&path, claims)) = fields.split_first() else { continue };
        // Some builders on Windows write that system's separator.
        let path = &if wheel.file(path).is_some() { path.to_owned() } else { path.replace('\\', "/") };
        let kind = match (claims, wheel.file(path)) {
            _ if !listed.insert(path.clone()) => FaultKind::ListedTwice,
            (["", ""], _) if is_exempt(path) => continue,
            (["", ""] | [HASH_OF_NOTHING, "0"], None) if is_folder(path, wheel) => continue,
            (_, None) => FaultKind::NotInWheel,
            ([hash, size], Some(file)) if matches(hash, size, file) => continue,
            (_, Some(_)) => FaultKind::WrongHash,
        };
        faults.push(Fault { line: row.position().map(|at| at.line() as usize), kind: kind(path.to_owned()) });
    }
    for file in wheel.files() {
        if !listed.contains(file.path.as_str()) && !is_exempt(&file.path) {
            faults.push(Fault { line: None, kind: FaultKind::NotListed(file.path.clone()) });
        }
    }
    faults
}

fn is_folder(path: &str, wheel: &Snapshot) -> bool {
    let next = wheel.files().get(wheel.files().partition_point(|file| file.path.as_str() < path));
    let is_plain = path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte));
    // An empty folder leaves no trace among the files.
    path.ends_with('/') && (is_plain || next.is_some_and(|file| file.path.starts_with(path)))
}

fn matches(hash: &str, size: &str, file: &File) -> bool {
    let (algorithm, value) = hash.split_once('=').unwrap_or_default();
    let actual = match algorithm {
        "sha256" => digest(&SHA256, &file.contents),
        "sha384" => digest(&SHA384, &file.contents),
        "sha512" => digest(&SHA512, &file.contents),
        _ => return false,
    };
    BASE64_URL_SAFE_NO_PAD.encode(actual) == value.trim_end_matches('=') && size == file.contents.len().to_string()
}
