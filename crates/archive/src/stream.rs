use std::io::{BufReader, Read};

use bytes::{Bytes, BytesMut};

use crate::{Error, Limits};

pub(crate) const BLOCK: usize = 512;

/// Small enough to stay in cache between being inflated and being copied out.
const WINDOW: usize = 64 << 10;
/// The least room for bodies that is taken at once.
const MIN_ROOM: usize = 1 << 20;

/// A decompressed tar stream, within the unpacked limit.
///
/// Only the entries' bodies are kept, end to end. Headers and padding are most of a tar of small files.
pub(crate) struct Stream<R> {
    reader: BufReader<R>,
    /// Where the next bodies go. It has not been touched yet, and so takes no memory.
    room: BytesMut,
    position: u64,
    limits: Limits,
}

impl<R: Read> Stream<R> {
    /// With a true `expected_size`, all bodies land in one buffer. A false one costs only that.
    pub fn new(reader: R, expected_size: u64, limits: Limits) -> Self {
        let room = BytesMut::zeroed(expected_size.min(limits.unpacked.0) as usize);
        Self { reader: BufReader::with_capacity(WINDOW, reader), room, position: 0, limits }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn reader(&self) -> &R {
        self.reader.get_ref()
    }

    /// The next header block, or what is left if that is less.
    pub fn block(&mut self) -> Result<Vec<u8>, Error> {
        let mut block = vec![0; BLOCK];
        let read = self.fill(&mut block)?;
        block.truncate(read);
        Ok(block)
    }

    /// The body of the entry `name`, without its padding.
    pub fn body(&mut self, name: &str, size: u64) -> Result<Bytes, Error> {
        // Checked before anything is inflated, so that a bomb is refused at once.
        self.limits.check_unpacked(self.position.saturating_add(size))?;
        let size = size as usize;
        if self.room.len() < size {
            self.room = BytesMut::zeroed(size.max(MIN_ROOM));
        }
        let (mut body, padded) = (self.room.split_to(size), size.next_multiple_of(BLOCK));
        match self.fill(&mut body)? + self.fill(&mut [0; BLOCK][..padded - size])? {
            read if read < padded => Err(Error::CutOff(format!("{name} lacks {} bytes", padded - read))),
            _ => Ok(body.freeze()),
        }
    }

    /// Reads to the end, so that the checksum is verified. Tells whether anything but zeros was left.
    pub fn drain(&mut self) -> Result<bool, Error> {
        let (mut has_data, mut rest) = (false, [0; 16 * BLOCK]);
        loop {
            match self.fill(&mut rest)? {
                0 => return Ok(has_data),
                read => has_data |= !is_zero(&rest[..read]),
            }
        }
    }

    /// Gives how much was read, which is less than was asked only at the end.
    fn fill(&mut self, buffer: &mut [u8]) -> Result<usize, Error> {
        let mut filled = 0;
        while filled < buffer.len() {
            // A piece at a time, so that its checksum is taken while it is still in cache.
            let end = buffer.len().min(filled + 4 * WINDOW);
            match self.reader.read(&mut buffer[filled..end])? {
                0 => break,
                read => filled += read,
            }
        }
        self.position += filled as u64;
        self.limits.check_unpacked(self.position)?;
        Ok(filled)
    }
}

pub(crate) fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().fold(0, |bits, byte| bits | byte) == 0
}

/// A tar header's checksum: the sum of its bytes, with the checksum field counted as spaces.
pub(crate) fn checksum(block: &[u8], value: impl Fn(u8) -> i32) -> i64 {
    let sum = |bytes: &[u8]| bytes.iter().map(|byte| value(*byte)).sum::<i32>();
    i64::from(sum(&block[..148]) + 8 * 0x20 + sum(&block[156..]))
}
