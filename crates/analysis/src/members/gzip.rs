//! Reads a gzip file, and accounts for every byte of it (RFC 1952).

use std::io::Read;

use bytes::Bytes;
use flate2::{GzHeader, bufread::GzDecoder};
use shipdiff_archive::{ByteSize, File, Mode, Snapshot};

use super::{
    parts::{Error, Layer, Packing, quote},
    zip,
};

const MAGIC: &[u8] = b"\x1f\x8b";
const FLAGS: usize = 3;
const HAS_HEADER_CHECKSUM: u8 = 2;
/// The flags are followed by the time, and by a byte each for the compression level and the system.
const FIXED_HEADER_BYTES: usize = 10;
const TRAILER_BYTES: usize = 8;
/// Deflate cannot do better.
const MAX_RATIO: u64 = 1032;
/// Each takes a new decoder, however little it holds.
const MAX_STREAMS: usize = 4096;

/// The size in the last four bytes, or zero if they cannot be one.
pub fn declared_size(packed: &[u8]) -> u64 {
    let size = packed.last_chunk().map_or(0, |bytes| u64::from(u32::from_le_bytes(*bytes)));
    if size > MAX_RATIO * packed.len() as u64 { 0 } else { size }
}

/// Enough of what it holds to tell the format of that.
pub fn start(packed: &[u8]) -> Vec<u8> {
    let mut start = Vec::new();
    // A fault is reported when the whole is read.
    let _ = GzDecoder::new(packed).take(512).read_to_end(&mut start);
    start
}

/// Gives one file called `name`, with the data of all streams, as `gunzip` does.
pub fn open(packed: &Bytes, name: &str, room: &mut u64) -> Result<Layer, Error> {
    let max_bytes = *room;
    let mut data = Vec::with_capacity(declared_size(packed).min(max_bytes) as usize + 1);
    let (mut rest, mut streams, mut first) = (&packed[..], 0, None);
    while rest.starts_with(MAGIC) && streams < MAX_STREAMS {
        let mut decoder = GzDecoder::new(rest);
        let result = decoder.by_ref().take(*room + 1).read_to_end(&mut data);
        *room = max_bytes.saturating_sub(data.len() as u64);
        result.map_err(shipdiff_archive::Error::from)?;
        if data.len() as u64 > max_bytes {
            return Err(Error::OverRoom(ByteSize(max_bytes)));
        }
        first = first.or_else(|| decoder.header().cloned());
        (rest, streams) = (decoder.into_inner(), streams + 1);
    }
    let header = first.ok_or(Error::NoMember)?;

    let mut doubts = Vec::new();
    doubts.extend(header.extra().map(|extra| format!("has the extra field {}", quote(extra))));
    doubts.extend(header.comment().map(|comment| format!("has the comment {}", quote(comment))));
    if streams > 1 {
        doubts.push(format!("has {streams} gzip members, and some tools read only the first"));
    }
    if !rest.is_empty() {
        doubts.push(format!("has trailing bytes after its gzip stream: {}", quote(rest)));
    }
    let stream = packed.slice(header_size(&header, packed[FLAGS])..packed.len() - TRAILER_BYTES);
    if zip::has_end_record(packed) && !zip::has_end_record(&data) {
        doubts.push("could also be read as a zip archive".to_owned());
    }
    let headers = [&packed[FLAGS..=FLAGS], header.filename().unwrap_or_default()].concat();
    let files = Snapshot::new(vec![File::new(name, Mode::Regular, data)], Vec::new());
    Ok(Layer { files, packing: Packing { headers, streams: vec![stream] }, doubts })
}

/// The name that `gunzip -N` would write to.
pub fn stored_name(packed: &[u8]) -> Option<Vec<u8>> {
    Some(GzDecoder::new(packed).header()?.filename().unwrap_or_default().to_vec())
}

fn header_size(header: &GzHeader, flags: u8) -> usize {
    let field = |bytes: Option<&[u8]>, framing: usize| bytes.map_or(0, |bytes| bytes.len() + framing);
    let checksum = if flags & HAS_HEADER_CHECKSUM == 0 { 0 } else { 2 };
    FIXED_HEADER_BYTES + field(header.extra(), 2) + field(header.filename(), 1) + field(header.comment(), 1) + checksum
}
