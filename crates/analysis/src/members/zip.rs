//! Accounts for every byte of a zip archive. Its files are read by `shipdiff_archive`.

use std::ops::Range;

use bytes::Bytes;
use memchr::memmem;

use super::parts::Packing;

const END_MAGIC: &[u8] = b"PK\x05\x06";
const END_BYTES: usize = 22;
const DESCRIPTOR_MAGIC: &[u8] = b"PK\x07\x08";
const HAS_DESCRIPTOR: u8 = 8;
const STORED: usize = 0;
const DEFLATED: usize = 8;
const EMPTY_STREAMS: [&[u8]; 2] = [&[3, 0], &[1, 0, 0, 0xff, 0xff]];
/// The extra field with Unix times: a byte of flags, and up to three of them.
const TIMES_FIELD: usize = 0x5455;
const MAX_TIMES_BYTES: usize = 13;

/// Places among the fields that a local and a central header share.
const FLAGS: usize = 2;
const METHOD: Range<usize> = 4..6;
const CHECKSUM_AND_SIZES: Range<usize> = 10..22;
const PACKED_SIZE: Range<usize> = 14..18;
const SIZE: Range<usize> = 18..22;
const NAME_LENGTH: Range<usize> = 22..24;
const EXTRA_LENGTH: Range<usize> = 24..26;

/// Readers of zip look for this from the end of a file, whatever it starts with.
pub fn has_end_record(bytes: &[u8]) -> bool {
    memmem::find(bytes, END_MAGIC).is_some()
}

pub fn comment(archive: &[u8]) -> &[u8] {
    memmem::rfind(archive, END_MAGIC).and_then(|end| archive.get(end + END_BYTES..)).unwrap_or_default()
}

pub fn declared_size(archive: &[u8]) -> Option<u64> {
    let directory = Directory::read(archive)?;
    Some(directory.entries.iter().map(|entry| number(&entry.shared[SIZE]) as u64).sum())
}

/// `None` unless the entries, the directory and its end follow each other without a gap, and agree.
pub fn packing(archive: &Bytes) -> Option<Packing> {
    let directory = Directory::read(archive)?;
    let (mut packing, mut rest) = (Packing::default(), &archive[..directory.start]);
    for entry in &directory.entries {
        if entry.offset != directory.start - rest.len() || !entry.comment.is_empty() {
            return None;
        }
        rest = rest.strip_prefix(b"PK\x03\x04")?;
        let local = rest.split_off(..EXTRA_LENGTH.end)?;
        let name = rest.split_off(..number(&local[NAME_LENGTH]))?;
        let extra = rest.split_off(..number(&local[EXTRA_LENGTH]))?;
        let data = rest.split_off(..number(&entry.shared[PACKED_SIZE]))?;
        let sums = &entry.shared[CHECKSUM_AND_SIZES];
        if local[FLAGS] & HAS_DESCRIPTOR != 0 {
            rest = rest.strip_prefix(DESCRIPTOR_MAGIC).unwrap_or(rest).strip_prefix(sums)?;
        }
        let mut local_sums = local[CHECKSUM_AND_SIZES].chunks(4).zip(sums.chunks(4));
        let agrees = local_sums
            .all(|(ours, theirs)| ours == theirs || (local[FLAGS] & HAS_DESCRIPTOR != 0 && number(ours) == 0));
        if !agrees || name != entry.name || local[METHOD] != entry.shared[METHOD] {
            return None;
        }
        packing.streams.push(match number(&local[METHOD]) {
            STORED if data.len() == number(&entry.shared[SIZE]) => Bytes::new(),
            // The reader skips a folder's data, so nothing else checks that it has none.
            DEFLATED if number(&entry.shared[SIZE]) > 0 || EMPTY_STREAMS.contains(&data) => archive.slice_ref(data),
            _ => return None,
        });
        packing.headers.extend([entry.made_by, entry.attributes, &local[NAME_LENGTH], name].concat());
        add_header(local, extra, &mut packing.headers)?;
        add_header(entry.shared, entry.extra, &mut packing.headers)?;
    }
    (rest.is_empty() && directory.is_plain).then_some(packing)
}

fn add_header(shared: &[u8], mut extra: &[u8], headers: &mut Vec<u8>) -> Option<()> {
    // Versions up to 2.0, and two bits of the flags, only follow the method and level of compression.
    headers.extend([shared[0].max(20), shared[1], shared[FLAGS] & !0b110, shared[FLAGS + 1]]);
    headers.extend(&shared[EXTRA_LENGTH]);
    let mut has_times = false;
    while !extra.is_empty() {
        let head = extra.split_off(..4)?;
        let body = extra.split_off(..number(&head[2..]))?;
        let is_times = !has_times && number(&head[..2]) == TIMES_FIELD && body.len() <= MAX_TIMES_BYTES;
        has_times |= is_times;
        headers.extend(head);
        headers.extend(if is_times { &body[..body.len().min(1)] } else { body });
    }
    Some(())
}

struct Directory<'a> {
    start: usize,
    entries: Vec<Entry<'a>>,
    /// Whether the end record says only what follows from the entries.
    is_plain: bool,
}

struct Entry<'a> {
    made_by: &'a [u8],
    shared: &'a [u8],
    attributes: &'a [u8],
    offset: usize,
    name: &'a [u8],
    extra: &'a [u8],
    comment: &'a [u8],
}

impl<'a> Directory<'a> {
    fn read(archive: &'a [u8]) -> Option<Self> {
        let end = memmem::rfind(archive, END_MAGIC).filter(|_| archive.starts_with(b"PK"))?;
        let record = archive.get(end..end + END_BYTES)?;
        let start = number(&record[16..20]);
        let (mut rest, mut entries) = (archive.get(start..end)?, Vec::new());
        while let Some(after) = rest.strip_prefix(b"PK\x01\x02") {
            rest = after;
            let (made_by, shared) = (rest.split_off(..2)?, rest.split_off(..EXTRA_LENGTH.end)?);
            let (comment_length, attributes) = (number(rest.split_off(..2)?), rest.split_off(..8)?);
            let offset = number(rest.split_off(..4)?);
            let name = rest.split_off(..number(&shared[NAME_LENGTH]))?;
            let extra = rest.split_off(..number(&shared[EXTRA_LENGTH]))?;
            let comment = rest.split_off(..comment_length)?;
            entries.push(Entry { made_by, shared, attributes, offset, name, extra, comment });
        }
        let fields = [4..8, 8..10, 10..12, 12..16, 20..22].map(|field| number(&record[field]));
        let is_plain =
            rest.is_empty() && fields == [0, entries.len(), entries.len(), end - start, comment(archive).len()];
        Some(Self { start, entries, is_plain })
    }
}

fn number(little_endian: &[u8]) -> usize {
    little_endian.iter().rev().fold(0, |value, byte| value << 8 | usize::from(*byte))
}
