use std::io::{self, BufRead, Read, Seek, SeekFrom};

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
    pub fn new(compression: Compression, archive: &'a mut dyn BufRead, zero: ZeroAfterMember) -> Result<Self, Error> {
        Ok(Self::Other(match compression {
            Compression::Gzip => {
                let members =
                    GzipMembers { member: Some(GzDecoder::new(archive)), zero, count: 1, ignored_data: false };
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
    /// `None` past the last.
    member: Option<GzDecoder<&'a mut dyn BufRead>>,
    zero: ZeroAfterMember,
    count: usize,
    ignored_data: bool,
}

impl Read for GzipMembers<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.member {
            let read = member.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            let Some(rest) = self.member.take().map(GzDecoder::into_inner) else { break };
            match skip_zeros(rest)? {
                (_, None) => {}
                (true, _) if self.zero == ZeroAfterMember::End => self.ignored_data = true,
                (_, Some(0x1f)) => (self.member, self.count) = (Some(GzDecoder::new(rest)), self.count + 1),
                _ => return Err(io::Error::other("other data follows the gzip stream")),
            }
        }
        Ok(0)
    }
}

/// Tells whether there were any, and the byte after them.
fn skip_zeros(input: &mut dyn BufRead) -> io::Result<(bool, Option<u8>)> {
    let mut skipped = false;
    loop {
        match input.fill_buf()? {
            zeros @ [0, ..] => {
                let count = zeros.iter().take_while(|byte| **byte == 0).count();
                input.consume(count);
                skipped = true;
            }
            rest => return Ok((skipped, rest.first().copied())),
        }
    }
}

/// What the two ends of an archive tell.
pub(crate) struct Outline {
    pub compression: Compression,
    pub is_zip: bool,
    pub packed_size: u64,
    /// A guess at the size of the decompressed stream. gzip states it at its end, which anyone can forge.
    pub expected_size: u64,
}

impl Outline {
    /// Leaves the archive at its start.
    pub fn of(archive: &mut (impl BufRead + Seek)) -> io::Result<Self> {
        let (packed_size, mut end) = (archive.seek(SeekFrom::End(0))?, [0; 4]);
        if packed_size >= 4 {
            archive.seek(SeekFrom::End(-4))?;
            archive.read_exact(&mut end)?;
        }
        archive.rewind()?;
        let start = archive.fill_buf()?;
        let (compression, stated) = (Compression::sniff(start), u64::from(u32::from_le_bytes(end)));
        let expected_size = if compression == Compression::Gzip { stated.min(packed_size * 64) } else { packed_size };
        Ok(Self { compression, is_zip: start.starts_with(b"PK\x03\x04"), packed_size, expected_size })
    }
}
