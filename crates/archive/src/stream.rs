use std::io::Read;

use bytes::{Bytes, BytesMut};

use crate::{Error, Limits};

pub(crate) const BLOCK: usize = 512;

/// Small enough to stay in cache between being inflated and being parsed.
const CHUNK: usize = 256 << 10;

/// A decompressed tar stream, handed out as slices of the buffers it was inflated into, within the unpacked limit.
pub(crate) struct Stream<R> {
    reader: R,
    /// Its first `filled` bytes are the next ones of the stream. The rest is room that has not been touched yet.
    buffer: BytesMut,
    filled: usize,
    position: u64,
    limits: Limits,
}

impl<R: Read> Stream<R> {
    /// With a true `expected_size`, everything lands in one buffer and nothing is copied. A false one costs only that.
    pub fn new(reader: R, expected_size: u64, limits: Limits) -> Self {
        let buffer = BytesMut::zeroed(expected_size.min(limits.unpacked.0) as usize + BLOCK);
        Self { reader, buffer, filled: 0, position: 0, limits }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn reader(&self) -> &R {
        &self.reader
    }

    /// The next header block, or what is left if that is less.
    pub fn block(&mut self) -> Result<Bytes, Error> {
        self.take(BLOCK)
    }

    /// The body of the entry `name`, without its padding.
    pub fn body(&mut self, name: &str, size: u64) -> Result<Bytes, Error> {
        // Checked before anything is inflated, so that a bomb is refused at once.
        self.limits.check_unpacked(self.position.saturating_add(size))?;
        let size = size as usize;
        let padded = size.next_multiple_of(BLOCK);
        let mut body = self.take(padded)?;
        if body.len() < padded {
            return Err(Error::CutOff(format!("{name} lacks {} bytes", padded - body.len())));
        }
        body.truncate(size);
        Ok(body)
    }

    /// Reads to the end, so that the checksum is verified. Tells whether anything but zeros was left.
    pub fn drain(&mut self) -> Result<bool, Error> {
        let mut has_data = false;
        loop {
            let rest = self.take(self.filled.max(BLOCK))?;
            if rest.is_empty() {
                return Ok(has_data);
            }
            has_data |= !is_zero(&rest);
        }
    }

    fn take(&mut self, wanted: usize) -> Result<Bytes, Error> {
        if self.buffer.len() < wanted {
            let mut larger = BytesMut::zeroed(wanted.max(4 * CHUNK));
            larger[..self.filled].copy_from_slice(&self.buffer[..self.filled]);
            self.buffer = larger;
        }
        while self.filled < wanted {
            let end = self.buffer.len().min(wanted.max(self.filled + CHUNK));
            match self.reader.read(&mut self.buffer[self.filled..end])? {
                0 => break,
                read => self.filled += read,
            }
        }
        let taken = self.buffer.split_to(wanted.min(self.filled)).freeze();
        self.filled -= taken.len();
        self.position += taken.len() as u64;
        self.limits.check_unpacked(self.position)?;
        Ok(taken)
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
