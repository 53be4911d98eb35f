//! One tar header, decoded as node-tar decodes it.

use std::ops::Range;

use super::extended::Extended;
use crate::stream::{checksum, is_zero};

pub(super) enum Block {
    Zero,
    /// A field made node-tar throw. Unlike an invalid header, this does not separate two zero blocks.
    Unreadable,
    Invalid(&'static str),
    Header(Header),
}

pub(super) struct Header {
    pub kind: Kind,
    pub path: String,
    pub mode: u32,
    pub size: u64,
    /// The size field, before extended headers or the entry's kind override it.
    pub declared_size: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    File,
    Folder,
    Link,
    Pax,
    GlobalPax,
    LongName,
    LongLink,
    Unsupported,
}

const MODE: Range<usize> = 100..108;
const SIZE: Range<usize> = 124..136;
/// node-tar reads four bytes past the end of this field.
const CHECKSUM: Range<usize> = 148..160;

pub(super) fn decode(block: &[u8], local: &Extended, global: &Extended) -> Block {
    try_decode(block, local, global).unwrap_or(Block::Unreadable)
}

fn try_decode(block: &[u8], local: &Extended, global: &Extended) -> Result<Block, Unreadable> {
    let flag = block[156];
    let nothing = Extended::default();
    let (local, global) = if matches!(flag, 0 | b'0'..=b'7' | b'D') { (local, global) } else { (&nothing, &nothing) };
    let is_ustar = &block[257..265] == b"ustar\x0000";
    check_unused_numbers(block, is_ustar, |key| local.overrides(key) || global.overrides(key))?;

    let mode = number(&block[MODE])?.unwrap_or(0) as u32;
    let own_size = number(&block[SIZE]).map(|size| size.and_then(|it| u64::try_from(it).ok()).unwrap_or(0));
    let size = local.size.or(global.size).map_or(own_size, Ok)?;
    match number(&block[CHECKSUM])? {
        None if is_zero(&block[..148]) && is_zero(&block[156..]) => return Ok(Block::Zero),
        Some(sum) if sum == checksum(block, i32::from) => {}
        _ => return Ok(Block::Invalid("its checksum is wrong")),
    }

    let mut path = local.path.clone().unwrap_or_else(|| text(&block[..100]));
    let kind = match flag {
        0 | b'0' if path.ends_with('/') => Kind::Folder,
        0 | b'0' | b'7' => Kind::File,
        b'5' => Kind::Folder,
        b'1' | b'2' => Kind::Link,
        b'x' | b'X' => Kind::Pax,
        b'g' => Kind::GlobalPax,
        b'L' | b'N' => Kind::LongName,
        b'K' => Kind::LongLink,
        _ => Kind::Unsupported,
    };
    if is_ustar {
        let is_long = block[475] != 0;
        let prefix = text(&block[345..if is_long { 500 } else { 475 }]);
        if is_long || !prefix.is_empty() {
            path = format!("{prefix}/{path}");
        }
    }
    let has_link = !text(&block[157..257]).is_empty();
    Ok(if path.is_empty() {
        Block::Invalid("it has no name")
    } else if kind == Kind::Link && !has_link {
        Block::Invalid("it is a link without a target")
    } else if has_link && kind != Kind::Link && !matches!(flag, b'x' | b'g') {
        Block::Invalid("it has a link target but is no link")
    } else {
        let size = if kind == Kind::Folder { 0 } else { size };
        Block::Header(Header { kind, path, mode, size, declared_size: own_size.unwrap_or(0) })
    })
}

/// The values of these fields do not matter, but a malformed one makes node-tar skip the header.
fn check_unused_numbers(block: &[u8], is_ustar: bool, overridden: impl Fn(&str) -> bool) -> Result<(), Unreadable> {
    let has_times = is_ustar && block[475] == 0;
    let fields = [
        ("uid", 108..116, true),
        ("gid", 116..124, true),
        ("mtime", 136..148, true),
        ("devmajor", 329..337, is_ustar),
        ("devminor", 337..345, is_ustar),
        ("atime", 476..488, has_times),
        ("ctime", 488..500, has_times),
    ];
    for (key, range, is_read) in fields {
        if is_read && block[range.start] >= 0x80 && !overridden(key) {
            base256(&block[range])?;
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Unreadable;

fn number(field: &[u8]) -> Result<Option<i64>, Unreadable> {
    if field[0] >= 0x80 { base256(field).map(Some) } else { Ok(parse_int(&String::from_utf8_lossy(field), 8)) }
}

fn base256(field: &[u8]) -> Result<i64, Unreadable> {
    let sign: i128 = match field[0] {
        0x80 => 0,
        0xff => -1,
        _ => return Err(Unreadable),
    };
    let value = field[1..].iter().fold(sign, |value, byte| value << 8 | i128::from(*byte));
    if value.abs() < 1 << 53 { Ok(value as i64) } else { Err(Unreadable) }
}

/// JavaScript's `parseInt`: blanks, a sign, then as many digits as there are.
pub(super) fn parse_int(text: &str, radix: u32) -> Option<i64> {
    let text = text.trim_start_matches(is_js_blank);
    let sign = usize::from(text.starts_with(['+', '-']));
    let digits = text[sign..].bytes().take_while(|byte| char::from(*byte).is_digit(radix)).count();
    i64::from_str_radix(&text[..sign + digits], radix).ok()
}

pub(super) fn is_js_blank(c: char) -> bool {
    (c.is_whitespace() && c != '\u{85}') || c == '\u{feff}'
}

/// Lossy UTF-8, cut from the first NUL only as far as the next line break.
pub(super) fn text(field: &[u8]) -> String {
    let end = memchr::memchr(0, field).unwrap_or(field.len());
    let mut text = String::from_utf8_lossy(&field[..end]).into_owned();
    if !is_zero(&field[end..]) {
        let rest = String::from_utf8_lossy(&field[end..]);
        text.push_str(&rest[rest.find(['\n', '\r', '\u{2028}', '\u{2029}']).unwrap_or(rest.len())..]);
    }
    text
}
