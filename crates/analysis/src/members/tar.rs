//! Accounts for every byte of a tar archive. Its files are read by `shipdiff_archive`.

use std::ops::Range;

use super::parts::Packing;

const BLOCK: usize = 512;
const SIZE: Range<usize> = 124..136;
const TIME: Range<usize> = 136..148;
const CHECKSUM: Range<usize> = 148..156;
const TYPE: usize = 156;
const PAX_TIMES: [&str; 3] = ["mtime", "atime", "ctime"];
/// Seconds and nanoseconds.
const MAX_TIME_BYTES: usize = 21;

/// `None` unless all its numbers are plain, and all its padding is zeros.
pub fn packing(mut archive: &[u8]) -> Option<Packing> {
    let mut headers = Vec::new();
    while !is_zero(archive.get(..BLOCK).unwrap_or(archive)) {
        let header = archive.split_off(..BLOCK)?;
        let (size, _, _) = (octal(&header[SIZE])?, octal(&header[TIME])?, octal(&header[CHECKSUM])?);
        let body = archive.split_off(..size)?;
        if !is_zero(archive.split_off(..size.next_multiple_of(BLOCK) - size)?) {
            return None;
        }
        headers.extend(&header[..SIZE.start]);
        headers.extend(&header[TYPE..]);
        let kept = match header[TYPE] {
            0 | b'0' => Vec::new(),
            b'x' => without_times(body)?,
            _ => body.to_vec(),
        };
        headers.extend(kept.len().to_le_bytes());
        headers.extend(kept);
    }
    is_zero(archive).then_some(Packing { headers, streams: Vec::new() })
}

/// The records of a pax header, with only the keys of those that give a time.
fn without_times(body: &[u8]) -> Option<Vec<u8>> {
    let (mut rest, mut kept, mut seen) = (str::from_utf8(body).ok()?, String::new(), Vec::new());
    while !rest.is_empty() {
        let (record, after) = rest.split_at_checked(rest.split_once(' ')?.0.parse().ok()?)?;
        let (key, value) = record.split_once(' ')?.1.strip_suffix('\n')?.split_once('=')?;
        let is_number =
            value.len() <= MAX_TIME_BYTES && value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        if is_number && PAX_TIMES.contains(&key) && !seen.contains(&key) {
            seen.push(key);
            kept += key;
        } else {
            kept += record;
        }
        rest = after;
    }
    Some(kept.into_bytes())
}

fn octal(field: &[u8]) -> Option<usize> {
    let digits = str::from_utf8(field).ok()?.trim_start_matches(' ').trim_end_matches([' ', '\0']);
    if digits.is_empty() { Some(0) } else { usize::from_str_radix(digits, 8).ok() }
}

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| *byte == 0)
}
