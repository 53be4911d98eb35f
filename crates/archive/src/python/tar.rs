//! A tar stream, as Python's `tarfile` reads it.

use std::{io::BufRead, mem};

use super::{Member, MemberKind};
use crate::{
    Error, Limits, Mode, OddityKind,
    compression::{Decoder, Outline, ZeroAfterMember},
    oddity::Oddities,
    stream::{BLOCK, Stream, checksum, is_zero},
};

/// Longer than any path that a file can have. Stops one global header from being copied into every entry.
const MAX_NAME_BYTES: usize = 8192;

pub(super) fn members(
    archive: &mut dyn BufRead,
    outline: &Outline,
    limits: Limits,
    oddities: &mut Oddities,
) -> Result<Vec<Member>, Error> {
    let decoder = Decoder::new(outline.compression, archive, ZeroAfterMember::Padding)?;
    let mut stream = Stream::new(decoder, outline.expected_size, limits);
    let mut members = Vec::new();
    let (mut local, mut global) = (Overrides::default(), Overrides::default());
    let mut awaits_entry = false;
    let last_block = loop {
        let block = stream.block()?;
        let Some(header) = Header::decode(&block) else { break block };
        awaits_entry = matches!(header.flag, b'x' | b'X' | b'g' | b'L' | b'K');
        if awaits_entry {
            let body = stream.body("an extended header", header.size)?;
            read_extended(header.flag, &body, &mut local, &mut global, oddities)?;
            continue;
        }
        let overrides = mem::take(&mut local).or(&global);
        let name = overrides.path.unwrap_or(header.name);
        let link = overrides.link.unwrap_or(header.link);
        let shown = String::from_utf8_lossy(&name).into_owned();
        let kind = match header.flag {
            b'5' => MemberKind::Folder,
            b'1' => MemberKind::HardLink(link),
            b'2' => MemberKind::File(Mode::Link, link.into()),
            b'3' | b'4' | b'6' => return Err(Error::Uninstallable(format!("{shown} is a device or a pipe"))),
            b'S' => return Err(sparse_file()),
            flag => {
                if !matches!(flag, 0 | b'0' | b'7') {
                    oddities.ambiguous(
                        OddityKind::InvalidHeader,
                        Some(&shown),
                        "Python reads its unknown type as a file",
                    );
                }
                if overrides.size.is_some_and(|size| size != header.size) {
                    oddities.ambiguous(OddityKind::ExtendedHeader, Some(&shown), "a pax header overrides its size");
                }
                let contents = stream.body(&shown, overrides.size.unwrap_or(header.size))?;
                MemberKind::File(Mode::of_permissions(header.mode), contents)
            }
        };
        if matches!(header.flag, b'1' | b'2' | b'5') && header.size > 0 {
            let message = "it declares a size, and Python reads its body as further entries";
            oddities.ambiguous(OddityKind::InvalidHeader, Some(&shown), message);
        }
        members.push(Member { name, kind });
        limits.check_files(members.len() / 2)?;
    };
    if members.is_empty() || awaits_entry {
        return Err(Error::Corrupt("it is not a tar archive, or an entry's header is missing".into()));
    }
    if stream.drain()? || !is_zero(&last_block) {
        let message = "Python stops at a zero block or a bad header, and ignores the data after it";
        oddities.ambiguous(OddityKind::TrailingData, None, message);
    }
    stream.reader().report(oddities);
    Ok(members)
}

fn sparse_file() -> Error {
    Error::Corrupt("it holds a sparse file, which is not supported".into())
}

fn read_extended(
    flag: u8,
    body: &[u8],
    local: &mut Overrides,
    global: &mut Overrides,
    oddities: &mut Oddities,
) -> Result<(), Error> {
    let read = match flag {
        b'L' => Overrides { path: Some(until_nul(body).to_vec()), ..Overrides::default() },
        b'K' => Overrides { link: Some(until_nul(body).to_vec()), ..Overrides::default() },
        _ => Overrides::of_pax(body)?,
    };
    if [&read.path, &read.link].into_iter().flatten().any(|name| name.len() > MAX_NAME_BYTES) {
        return Err(Error::Uninstallable(format!("an entry's name is over {MAX_NAME_BYTES} bytes long")));
    }
    if read.path.is_some() && (flag == b'g' || local.path.as_ref().is_some_and(|it| Some(it) != read.path.as_ref())) {
        oddities.ambiguous(
            OddityKind::ExtendedHeader,
            None,
            "a global header, or a second extended one, names an entry",
        );
    }
    match flag {
        // Python would read such an entry by one size and step over it by another.
        b'g' if read.size.is_some() => return Err(Error::Corrupt("a global pax header sets a size".into())),
        b'g' => *global = read.or(global),
        // The first header wins, and a pax header carries the global one's values.
        b'x' | b'X' => *local = mem::take(local).or(&read).or(global),
        _ => *local = mem::take(local).or(&read),
    }
    Ok(())
}

#[derive(Default)]
struct Overrides {
    path: Option<Vec<u8>>,
    link: Option<Vec<u8>>,
    size: Option<u64>,
}

impl Overrides {
    fn or(self, weaker: &Self) -> Self {
        Self {
            path: self.path.or_else(|| weaker.path.clone()),
            link: self.link.or_else(|| weaker.link.clone()),
            size: self.size.or(weaker.size),
        }
    }

    fn of_pax(mut body: &[u8]) -> Result<Self, Error> {
        let malformed = || Error::Corrupt("a pax header has a malformed record".into());
        let mut overrides = Self::default();
        while body.first().is_some_and(|byte| *byte != 0) {
            let space = memchr::memchr(b' ', body).ok_or_else(malformed)?;
            let length = decimal(&body[..space]).ok_or_else(malformed)? as usize;
            let record = body.get(space + 1..length).and_then(|it| it.strip_suffix(b"\n")).ok_or_else(malformed)?;
            let (key, value) = record.split_at(memchr::memchr(b'=', record).ok_or_else(malformed)?);
            match key {
                b"path" => overrides.path = Some(value[1..].to_vec()),
                b"linkpath" => overrides.link = Some(value[1..].to_vec()),
                b"size" => overrides.size = Some(decimal(&value[1..]).ok_or_else(malformed)?),
                _ if key.starts_with(b"GNU.sparse.") => return Err(sparse_file()),
                _ => {}
            }
            body = &body[length..];
        }
        Ok(overrides)
    }
}

struct Header {
    flag: u8,
    name: Vec<u8>,
    link: Vec<u8>,
    mode: u32,
    size: u64,
}

impl Header {
    /// `None` wherever Python stops reading.
    fn decode(block: &[u8]) -> Option<Self> {
        if block.len() < BLOCK || is_zero(block) {
            return None;
        }
        let sums = [checksum(block, i32::from), checksum(block, |byte| i32::from(byte as i8))];
        sums.contains(&number(&block[148..156])?).then_some(())?;
        for unused in [108..116, 116..124, 136..148, 329..337, 337..345] {
            number(&block[unused])?;
        }
        let (name, prefix) = (until_nul(&block[..100]), until_nul(&block[345..500]));
        Some(Self {
            flag: if block[156] == 0 && name.ends_with(b"/") { b'5' } else { block[156] },
            name: if prefix.is_empty() { name.to_vec() } else { [prefix, b"/", name].concat() },
            link: until_nul(&block[157..257]).to_vec(),
            mode: number(&block[100..108])? as u32,
            size: number(&block[124..136])?.try_into().ok()?,
        })
    }
}

fn until_nul(field: &[u8]) -> &[u8] {
    &field[..memchr::memchr(0, field).unwrap_or(field.len())]
}

fn number(field: &[u8]) -> Option<i64> {
    let base256 = |sign: i128| field[1..].iter().fold(sign, |value, byte| value << 8 | i128::from(*byte));
    let value = match field[0] {
        0x80 => base256(0),
        0xff => base256(-1),
        _ => {
            // Python's `int`, which also takes a sign, `0o` and underscores. Stopping at one would hide what follows.
            let text = str::from_utf8(until_nul(field)).ok()?.trim_matches(|c| matches!(c, '\t'..='\r' | '\x1c'..=' '));
            let digits = text.to_ascii_lowercase().replacen("0o", "", 1).replace('_', "");
            if text.is_empty() { 0 } else { i128::from_str_radix(&digits, 8).ok()? }
        }
    };
    Some(value.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
}

fn decimal(digits: &[u8]) -> Option<u64> {
    str::from_utf8(digits).ok()?.parse().ok()
}
