use std::io::{self, Read};

use flate2::bufread::GzDecoder;

use crate::{Error, OddityKind, oddity::Oddities};

/// Keeps a hostile header from asking for a dictionary of gigabytes.
const LZMA_MEMORY_KIB: u32 = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compression {
    None,
    Gzip,
    Zstd,
    Bzip2,
    Xz,
    Lzma,
}

impl Compression {
    pub fn sniff(archive: &[u8]) -> Self {
        match archive {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Self::Zstd,
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => Self::Bzip2,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            [0x5d, 0, 0, ..] => Self::Lzma,
            _ => Self::None,
        }
    }
}

/// What a zero byte after a gzip member means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ZeroAfterMember {
    /// Node stops reading there.
    End,
    /// Python skips zeros and looks for another member.
    Padding,
}

pub(crate) enum Decoder<'a> {
    Gzip(Box<GzipMembers<'a>>),
    Other(Box<dyn Read + 'a>),
}

impl<'a> Decoder<'a> {
    pub fn new(compression: Compression, archive: &'a [u8], zero: ZeroAfterMember) -> Result<Self, Error> {
        Ok(Self::Other(match compression {
            Compression::Gzip => {
                let members = GzipMembers { member: GzDecoder::new(archive), zero, count: 1, ignored_data: false };
                return Ok(Self::Gzip(Box::new(members)));
            }
            Compression::None => Box::new(archive),
            Compression::Zstd => Box::new(zstd::Decoder::with_buffer(archive)?),
            Compression::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(archive)),
            Compression::Xz => Box::new(lzma_rust2::XzReader::new_mem_limit(archive, true, LZMA_MEMORY_KIB)),
            Compression::Lzma => Box::new(lzma_rust2::LzmaReader::new_mem_limit(archive, LZMA_MEMORY_KIB, None)?),
        }))
    }

    /// Records what was odd about the stream, once it has been read to its end.
    pub fn report(&self, oddities: &mut Oddities) {
        let Self::Gzip(gzip) = self else { return };
        if gzip.count > 1 {
            let message = format!("the gzip stream has {} members, and some tools read only the first", gzip.count);
            oddities.ambiguous(OddityKind::Compression, None, message);
        }
        if gzip.ignored_data {
            oddities.ambiguous(OddityKind::TrailingData, None, "data after the gzip stream is ignored");
        }
    }
}

impl Read for Decoder<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Gzip(reader) => reader.read(buffer),
            Self::Other(reader) => reader.read(buffer),
        }
    }
}

/// Reads every member of a gzip stream. `MultiGzDecoder` would fail on the zeros that installers accept after one.
pub(crate) struct GzipMembers<'a> {
    member: GzDecoder<&'a [u8]>,
    zero: ZeroAfterMember,
    count: usize,
    ignored_data: bool,
}

impl Read for GzipMembers<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.member.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            let rest = std::mem::take(self.member.get_mut());
            let Some(zeros) = rest.iter().position(|byte| *byte != 0) else { return Ok(0) };
            if zeros > 0 && self.zero == ZeroAfterMember::End {
                self.ignored_data = true;
                return Ok(0);
            }
            if Compression::sniff(&rest[zeros..]) != Compression::Gzip {
                return Err(io::Error::other("other data follows the gzip stream"));
            }
            self.member.reset(&rest[zeros..]);
            self.count += 1;
        }
    }
}

/// A guess at the size of the decompressed stream. gzip states it at its end, which anyone can forge.
pub(crate) fn expected_size(archive: &[u8]) -> u64 {
    let stated = archive
        .last_chunk()
        .filter(|_| Compression::sniff(archive) == Compression::Gzip)
        .map(|it| u32::from_le_bytes(*it));
    stated.map_or(archive.len() as u64, |size| u64::from(size).min(archive.len() as u64 * 64))
}
