//! Tells a deflate stream that a compressor wrote from one with room for other data (RFC 1951).

use std::io;

use flate2::{Compression, bufread::DeflateDecoder, read::DeflateEncoder};

use super::zip;

/// What two honest compressors may differ by on a small input.
const MAX_EXCESS_BYTES: u64 = 16;
/// Compressors fill a stored block well beyond this, but for the last two.
const MIN_STORED_BYTES: usize = 4096;

/// Whether the stream ends with its last byte, and is no longer than the weakest compression makes it.
///
/// It has been inflated once within the limits, so it is no bomb.
pub fn is_ordinary(stream: &[u8]) -> bool {
    if is_stored(stream) {
        return true;
    }
    let mut encoder = DeflateEncoder::new(DeflateDecoder::new(stream), Compression::fast());
    let Ok(weakest) = io::copy(&mut encoder, &mut io::sink()) else { return false };
    encoder.get_ref().get_ref().is_empty()
        && stream.len() as u64 <= weakest + weakest / 16 + MAX_EXCESS_BYTES
        && !zip::has_end_record(stream)
}

/// Whether it is the data itself, in blocks without spare bits.
fn is_stored(mut stream: &[u8]) -> bool {
    let mut short_blocks = 0;
    while let [is_last @ (0 | 1), low, high, _, _, rest @ ..] = stream {
        let size = usize::from(u16::from_le_bytes([*low, *high]));
        let Some(rest) = rest.get(size..) else { return false };
        short_blocks += usize::from(size < MIN_STORED_BYTES);
        if *is_last == 1 {
            return rest.is_empty() && short_blocks <= 2;
        }
        stream = rest;
    }
    false
}
