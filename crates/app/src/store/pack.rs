//! A blob of records that can be read one at a time, so that asking for one file never reads a whole comparison.
//!
//! It holds the number of records; then each record's packed size, full size and CRC-32; then the records, each
//! compressed with LZ4. All numbers are 32 bits, little-endian. A CRC also covers the blob's name and the record's index
//! and size, so that a record that is whole but in the wrong place fails too.

use std::{ops::Range, sync::Arc};

use bytes::Bytes;
use rayon::prelude::*;

use super::{
    blobs::{BlobKey, Blobs},
    json::to_json,
};
use crate::error::{Error, ErrorKind, Result};

const ENTRY_BYTES: u64 = 12;

pub struct Pack {
    pub key: BlobKey,
    blobs: Blobs,
    entries: Arc<[Entry]>,
}

#[derive(Clone)]
struct Entry {
    range: Range<u64>,
    size: u32,
    crc: u32,
}

/// Records that are compressed, and ready to be stored under any key.
pub struct Records(Vec<(Vec<u8>, u32)>);

impl Records {
    pub fn new(records: impl IndexedParallelIterator<Item = impl AsRef<[u8]>>) -> Self {
        Self(records.map(|it| compress(it.as_ref())).collect())
    }

    pub fn one(record: impl AsRef<[u8]>) -> Self {
        Self(vec![compress(record.as_ref())])
    }

    pub fn json(value: &impl serde::Serialize) -> Result<Self> {
        to_json(value).map(Self::one)
    }

    pub fn encode(self, key: &BlobKey) -> Bytes {
        let mut pack =
            Vec::with_capacity(4 + self.0.iter().map(|(it, _)| it.len() + ENTRY_BYTES as usize).sum::<usize>());
        pack.extend((self.0.len() as u32).to_le_bytes());
        for (index, (packed, size)) in self.0.iter().enumerate() {
            pack.extend(
                [packed.len() as u32, *size, crc(key, index, *size, packed)].into_iter().flat_map(u32::to_le_bytes),
            );
        }
        self.0.into_iter().for_each(|(packed, _)| pack.extend(packed));
        pack.into()
    }
}

fn compress(record: &[u8]) -> (Vec<u8>, u32) {
    let mut packed = lz4_flex::compress(record);
    packed.shrink_to_fit();
    (packed, record.len() as u32)
}

fn crc(key: &BlobKey, index: usize, size: u32, packed: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    for part in [key.name().as_bytes(), &(index as u32).to_le_bytes(), &size.to_le_bytes(), packed] {
        hasher.update(part);
    }
    hasher.finalize()
}

impl Entry {
    fn is_intact(&self, key: &BlobKey, index: usize, packed: &[u8]) -> bool {
        crc(key, index, self.size, packed) == self.crc
    }

    fn unpack(&self, packed: &[u8]) -> Option<Vec<u8>> {
        lz4_flex::decompress(packed, self.size as usize).ok()
    }

    fn slice<'a>(&self, pack: &'a [u8]) -> Option<&'a [u8]> {
        pack.get(self.range.start as usize..self.range.end as usize)
    }
}

impl Pack {
    /// `None` if there is no such blob, or its table does not add up.
    pub async fn open(blobs: &Blobs, key: BlobKey) -> Result<Option<Self>> {
        let numbers = |bytes: Bytes| bytes.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it)).collect::<Vec<_>>();
        let Some(size) = blobs.size(&key).await?.filter(|size| *size > 4) else { return Ok(None) };
        let count = blobs.get_range(&key, 0..4).await?.and_then(|it| numbers(it).pop()).unwrap_or(0);
        let mut end = 4 + ENTRY_BYTES * u64::from(count);
        if count == 0 || end > size {
            return Ok(None);
        }
        let table = numbers(blobs.get_range(&key, 4..end).await?.unwrap_or_default());
        let entry = |&[packed, size, crc]: &[u32; 3]| {
            end += u64::from(packed);
            Entry { range: end - u64::from(packed)..end, size, crc }
        };
        let entries = table.as_chunks().0.iter().map(entry).collect();
        blobs.touch(&key);
        Ok((end == size).then(|| Self { key, blobs: blobs.clone(), entries }))
    }

    pub fn size(&self) -> u64 {
        self.entries.last().map_or(0, |it| it.range.end)
    }

    /// The memory that reading a record takes.
    pub fn reading_size(&self, index: usize) -> u64 {
        self.entries.get(index).map_or(0, |it| u64::from(it.size) + it.range.end - it.range.start)
    }

    /// Reads a record and hands it to `decode` off the async threads. A pack that fails its check is removed.
    pub async fn read<T: Send + 'static>(&self, index: usize, decode: fn(Vec<u8>) -> Option<T>) -> Result<T> {
        if let Some(entry) = self.entries.get(index).cloned()
            && self.blobs.size(&self.key).await? == Some(self.size())
            && let Some(packed) = self.blobs.get_range(&self.key, entry.range.clone()).await?
        {
            let key = self.key.clone();
            let unpack = move || entry.is_intact(&key, index, &packed).then(|| entry.unpack(&packed).and_then(decode));
            if let Ok(Some(Some(value))) = tokio::task::spawn_blocking(unpack).await {
                return Ok(value);
            }
        }
        Err(self.discard().await)
    }

    /// Reads all records at once.
    pub async fn load(&self) -> Result<Loaded> {
        let bytes = self.blobs.get(&self.key).await?.unwrap_or_default();
        let (key, entries) = (self.key.clone(), self.entries.clone());
        let check = move || {
            let is_intact =
                |(index, it): (usize, &Entry)| it.slice(&bytes).is_some_and(|packed| it.is_intact(&key, index, packed));
            entries.iter().enumerate().all(is_intact).then_some(Loaded { bytes, entries })
        };
        match tokio::task::spawn_blocking(check).await {
            Ok(Some(loaded)) => Ok(loaded),
            _ => Err(self.discard().await),
        }
    }

    /// Removes the pack, so that it will be made again, and gives the error that says so.
    pub async fn discard(&self) -> Error {
        tracing::info!(blob = %self.key.path(), "a stored result is damaged or gone, and will be made again");
        let damaged = || Error::new(ErrorKind::Damaged, "a stored result is damaged or gone");
        self.blobs.remove(&self.key).await.err().unwrap_or_else(damaged)
    }
}

/// A pack in memory, whose records have all passed their checks.
pub struct Loaded {
    bytes: Bytes,
    entries: Arc<[Entry]>,
}

impl Loaded {
    pub fn get(&self, index: usize) -> Option<Vec<u8>> {
        let entry = self.entries.get(index)?;
        entry.unpack(entry.slice(&self.bytes)?)
    }
}
