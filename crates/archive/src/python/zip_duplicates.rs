//! Tells a file that a packer added twice from two files under one name.
//!
//! The `zip` crate keeps one entry for each name, and does not check the headers of an archive that has more. So a
//! duplicate is harmless only if this module can vouch for the whole archive: else one would switch those checks off.

use std::{borrow::Cow, io::Read, ops::Range};

use flate2::read::DeflateDecoder;
use foldhash::{HashMap, HashSet};

use super::zip::{LOCAL_MAGIC, Record};
use crate::Limits;

const STORED: usize = 0;
const DEFLATED: usize = 8;
/// The flag that says that the checksum and the sizes follow the data.
const HAS_DESCRIPTOR: usize = 1 << 3;
/// The extra field that gives an entry a second name.
const UNICODE_PATH: usize = 0x7075;

/// An entry whose two headers agree.
struct Entry<'a> {
    name: &'a [u8],
    method: usize,
    attributes: usize,
    size: usize,
    packed: &'a [u8],
    /// Where its local header and its data lie.
    range: Range<usize>,
}

/// The names that stand for the same file however often they occur. `body` is all that precedes the central directory.
pub(super) fn unambiguous_names<'a>(body: &'a [u8], directory: &[Record<'a>], limits: Limits) -> HashSet<&'a [u8]> {
    let entries: Option<Vec<_>> = directory.iter().map(|central| Entry::read(body, central)).collect();
    let Some(mut entries) = entries else { return HashSet::default() };
    entries.sort_by_key(|entry| entry.range.start);
    let total_size = entries.iter().map(|entry| entry.size as u64).sum();
    if limits.check_unpacked(total_size).is_err() || !are_all_there_is(body, &entries) {
        return HashSet::default();
    }
    let mut names: HashSet<_> = entries.iter().map(|entry| entry.name).collect();
    let mut latest = HashMap::default();
    for entry in &entries {
        if latest.insert(entry.name, entry).is_some_and(|earlier| !earlier.is_same_file(entry)) {
            names.remove(entry.name);
        }
    }
    names
}

/// Whether the entries, in their order, neither overlap nor leave a gap in which another one starts.
fn are_all_there_is(body: &[u8], entries: &[Entry]) -> bool {
    let is_clear = |gap: Option<&[u8]>| gap.is_some_and(|gap| memchr::memmem::find(gap, LOCAL_MAGIC).is_none());
    let mut position = 0;
    for entry in entries {
        if !is_clear(body.get(position..entry.range.start)) {
            return false;
        }
        position = entry.range.end;
    }
    is_clear(body.get(position..))
}

impl<'a> Entry<'a> {
    fn read(body: &'a [u8], central: &Record<'a>) -> Option<Self> {
        let field = |range: Range<usize>| little_endian(&central.header[range]);
        let start = field(42..46);
        let local = Record::local(body, start)?;
        let has_same_flags_and_method = local.header[6..10] == central.header[8..12];
        let has_same_checksum_and_sizes =
            field(8..10) & HAS_DESCRIPTOR != 0 || local.header[14..26] == central.header[16..28];
        let has_one_name =
            local.name == central.name && !has_second_name(local.extra) && !has_second_name(central.extra);
        let end = local.end.checked_add(field(20..24))?;
        (has_same_flags_and_method && has_same_checksum_and_sizes && has_one_name).then_some(Self {
            name: central.name,
            method: field(10..12),
            attributes: field(38..42),
            size: field(24..28),
            packed: body.get(local.end..end)?,
            range: start..end,
        })
    }

    fn is_same_file(&self, other: &Self) -> bool {
        if self.attributes != other.attributes || self.size != other.size {
            return false;
        }
        (self.method == other.method && self.packed == other.packed)
            || self.contents().is_some_and(|contents| Some(contents) == other.contents())
    }

    fn contents(&self) -> Option<Cow<'a, [u8]>> {
        let contents = match self.method {
            STORED => Cow::Borrowed(self.packed),
            DEFLATED => {
                let mut contents = Vec::new();
                DeflateDecoder::new(self.packed).take(self.size as u64 + 1).read_to_end(&mut contents).ok()?;
                Cow::Owned(contents)
            }
            _ => return None,
        };
        (contents.len() == self.size).then_some(contents)
    }
}

fn has_second_name(mut extra: &[u8]) -> bool {
    while let Some((header, rest)) = extra.split_at_checked(4) {
        if little_endian(&header[..2]) == UNICODE_PATH {
            return true;
        }
        extra = rest.get(little_endian(&header[2..])..).unwrap_or_default();
    }
    false
}

fn little_endian(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte))
}
