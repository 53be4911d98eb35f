//! A zip archive, as Python's `zipfile` reads it: by its central directory.

use std::io::{Cursor, Read};

use foldhash::HashSet;
use zip::{ZipArchive, result::ZipError};

use super::{Member, MemberKind, zip_duplicates};
use crate::{Error, Limits, Mode, OddityKind, oddity::Oddities};

const CENTRAL_MAGIC: &[u8] = b"PK\x01\x02";
pub(super) const LOCAL_MAGIC: &[u8] = b"PK\x03\x04";
const FILE_TYPE_BITS: u32 = 0o170_000;
const REGULAR_FILE: u32 = 0o100_000;
const SYMBOLIC_LINK: u32 = 0o120_000;

pub(super) fn members(archive: &[u8], limits: Limits, oddities: &mut Oddities) -> Result<Vec<Member>, Error> {
    // A generous estimate, made first because opening the archive costs memory for every entry.
    let estimate = memchr::memmem::find_iter(archive, CENTRAL_MAGIC).count();
    if estimate as u64 > Limits::default().files {
        limits.check_files(estimate / 2)?;
    }
    let mut zip = ZipArchive::new(Cursor::new(archive)).map_err(corrupt)?;
    let mut declared_size = 0_u64;
    for index in 0..zip.len() {
        declared_size = declared_size.saturating_add(zip.by_index_data(index).map_err(corrupt)?.size());
    }
    limits.check_unpacked(declared_size)?;
    check_directory(archive, &zip, limits, oddities)?;
    if !zip.has_duplicate_names()
        && let Err(error) = zip.validate_header_consistency()
    {
        oddities.ambiguous(OddityKind::ZipStructure, None, error.to_string());
    }
    // Two entries with the same bytes are how a small zip unpacks to terabytes.
    if zip.has_overlapping_entries().map_err(corrupt)? {
        return Err(Error::Corrupt("its entries overlap, as a zip bomb's do".into()));
    }
    (0..zip.len()).map(|index| member(archive, &mut zip, index, oddities)).collect()
}

fn corrupt(error: ZipError) -> Error {
    Error::Corrupt(format!("it is not a readable zip archive ({error})"))
}

fn member(
    archive: &[u8],
    zip: &mut ZipArchive<Cursor<&[u8]>>,
    index: usize,
    oddities: &mut Oddities,
) -> Result<Member, Error> {
    let mut entry = zip.by_index(index).map_err(corrupt)?;
    let full_name = entry.name().map_err(corrupt)?.into_owned();
    let name = full_name.split('\0').next().unwrap_or_default();
    let central = Record::central(archive, entry.central_header_start() as usize);
    if central.map(|it| it.name) != Record::local(archive, entry.header_start() as usize).map(|it| it.name) {
        return Err(Error::Corrupt(format!("{name} has another name in its local header")));
    }
    if name != full_name {
        oddities.ambiguous(OddityKind::UnusualPath, Some(name), "Python cuts its name at a NUL");
    }
    if let Some(Record { name: plain, .. }) = central.filter(|it| it.name.is_ascii() && it.name != full_name.as_bytes())
    {
        let message = format!("before Python 3.12 it is called {}", String::from_utf8_lossy(plain));
        oddities.ambiguous(OddityKind::UnusualPath, Some(name), message);
    }
    let size = entry.size();
    if name.ends_with('/') {
        if size > 0 {
            oddities.ambiguous(OddityKind::DroppedEntry, Some(name), "pip ignores the contents of this folder entry");
        }
        return Ok(Member { name: name.into(), kind: MemberKind::Folder });
    }

    let attributes = entry.external_attributes() >> 16;
    if attributes & FILE_TYPE_BITS == SYMBOLIC_LINK {
        oddities.harmless(OddityKind::Link, Some(name), "pip writes this link as a plain file");
    }
    let mode =
        if attributes & FILE_TYPE_BITS == REGULAR_FILE { Mode::of_permissions(attributes) } else { Mode::Regular };
    let mut contents = Vec::with_capacity(size as usize + 1);
    let read = entry.by_ref().take(size + 1).read_to_end(&mut contents);
    read.map_err(|error| Error::Corrupt(format!("{name}: {error}")))?;
    if contents.len() as u64 != size {
        return Err(Error::Corrupt(format!("{name} does not have the {size} bytes it declares")));
    }
    Ok(Member { name: name.into(), kind: MemberKind::File(mode, contents.into()) })
}

/// Walks the central directory as Python does, because the `zip` crate drops duplicates without naming them.
fn check_directory(
    archive: &[u8],
    zip: &ZipArchive<Cursor<&[u8]>>,
    limits: Limits,
    oddities: &mut Oddities,
) -> Result<(), Error> {
    if zip.offset() > 0 {
        oddities.ambiguous(OddityKind::ZipStructure, None, format!("{} bytes precede the zip archive", zip.offset()));
    }
    let (mut names, mut directory, mut repeated) = (HashSet::default(), Vec::new(), Vec::new());
    let start = zip.central_directory_start() as usize;
    let mut position = start;
    while let Some(record) = Record::central(archive, position) {
        if !names.insert(record.name) {
            repeated.push(record.name);
        }
        directory.push(record);
        position = record.end;
    }
    if !repeated.is_empty() {
        let unambiguous = zip_duplicates::unambiguous_names(&archive[..start], &directory, limits);
        for name in repeated {
            let path = String::from_utf8_lossy(name);
            if unambiguous.contains(name) {
                let message = "the archive has this path more than once, with the same contents";
                oddities.harmless(OddityKind::Duplicate, Some(&path), message);
            } else {
                let message = "the archive has this path more than once, and the last one is installed";
                oddities.ambiguous(OddityKind::Duplicate, Some(&path), message);
            }
        }
    }
    // Python goes by the directory's size and the last end record; the crate by a count and the first valid one.
    let end_records = memchr::memmem::find_iter(archive.get(position..).unwrap_or_default(), b"PK\x05\x06").count();
    if names.len() != zip.len() || end_records != 1 {
        return Err(Error::Corrupt("its central directory can be read in more than one way".into()));
    }
    Ok(())
}

/// A local or central header, and where it ends.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    /// The part of fixed size.
    pub header: &'a [u8],
    pub name: &'a [u8],
    pub extra: &'a [u8],
    pub end: usize,
}

impl<'a> Record<'a> {
    pub fn local(archive: &'a [u8], start: usize) -> Option<Self> {
        Self::read(archive, start, LOCAL_MAGIC, 30, &[26, 28])
    }

    fn central(archive: &'a [u8], start: usize) -> Option<Self> {
        Self::read(archive, start, CENTRAL_MAGIC, 46, &[28, 30, 32])
    }

    /// `lengths` are the offsets of the lengths of the parts that follow the header; the name and the extra fields come first.
    fn read(archive: &'a [u8], start: usize, magic: &[u8], size: usize, lengths: &[usize]) -> Option<Self> {
        let (header, rest) = archive.get(start..)?.split_at_checked(size).filter(|(it, _)| it.starts_with(magic))?;
        let length = |offset: &usize| usize::from(u16::from_le_bytes([header[*offset], header[offset + 1]]));
        let (name, rest) = rest.split_at_checked(length(&lengths[0]))?;
        Some(Self {
            header,
            name,
            extra: rest.get(..length(&lengths[1]))?,
            end: start + size + lengths.iter().map(length).sum::<usize>(),
        })
    }
}
