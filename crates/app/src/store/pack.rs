//! A blob of records that can be read one at a time, so that asking for one file never reads a whole comparison.
//!
//! It holds the number of records, then each record's length and CRC-32, then the records, each compressed with LZ4.
//! All numbers are 32 bits, little-endian.

use std::ops::Range;

use bytes::Bytes;
use rayon::prelude::*;

use super::{BlobKey, Blobs};
use crate::error::{Error, ErrorKind, Result};

pub struct Pack {
    pub key: BlobKey,
    blobs: Blobs,
    records: Vec<(Range<u64>, u32)>,
}

impl Pack {
    pub fn encode(records: impl IndexedParallelIterator<Item = impl AsRef<[u8]>>) -> Bytes {
        let records: Vec<_> = records.map(|it| lz4_flex::compress_prepend_size(it.as_ref())).collect();
        let mut pack = Vec::with_capacity(4 + records.iter().map(|it| it.len() + 8).sum::<usize>());
        pack.extend((records.len() as u32).to_le_bytes());
        pack.extend(records.iter().flat_map(|it| [it.len() as u32, crc32fast::hash(it)]).flat_map(u32::to_le_bytes));
        records.into_iter().for_each(|record| pack.extend(record));
        pack.into()
    }

    /// `None` if there is no such blob, or its table does not add up.
    pub async fn open(blobs: &Blobs, key: BlobKey) -> Result<Option<Self>> {
        let numbers = |bytes: Bytes| bytes.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it)).collect::<Vec<_>>();
        let Some(size) = blobs.size(&key).await?.filter(|size| *size > 4) else { return Ok(None) };
        let count = blobs.get_range(&key, 0..4).await?.and_then(|it| numbers(it).pop()).unwrap_or(0);
        let mut end = 4 + 8 * u64::from(count);
        if count == 0 || end > size {
            return Ok(None);
        }
        let table = numbers(blobs.get_range(&key, 4..end).await?.unwrap_or_default());
        let record = |[length, crc]: &[u32; 2]| {
            end += u64::from(*length);
            (end - u64::from(*length)..end, *crc)
        };
        let records = table.as_chunks().0.iter().map(record).collect();
        Ok((end == size).then(|| Self { key, blobs: blobs.clone(), records }))
    }

    /// Reads a record and hands it to `decode` off the async threads. A pack that fails its check is removed.
    pub async fn read<T: Send + 'static>(&self, index: usize, decode: fn(Vec<u8>) -> Option<T>) -> Result<T> {
        if let Some((range, crc)) = self.records.get(index).cloned()
            && self.blobs.size(&self.key).await? >= Some(range.end)
            && let Some(bytes) = self.blobs.get_range(&self.key, range).await?
            && let Ok(Some(value)) = tokio::task::spawn_blocking(move || unpack(&bytes, crc).and_then(decode)).await
        {
            return Ok(value);
        }
        Err(self.discard().await)
    }

    /// Reads all records at once.
    pub async fn load(&self) -> Result<Loaded> {
        let (bytes, records) = (self.blobs.get(&self.key).await?.unwrap_or_default(), self.records.clone());
        let check = move || {
            let is_intact = |(range, crc): &(Range<u64>, u32)| {
                bytes.get(range.start as usize..range.end as usize).map(crc32fast::hash) == Some(*crc)
            };
            records.iter().all(is_intact).then_some(Loaded { bytes, records })
        };
        match tokio::task::spawn_blocking(check).await {
            Ok(Some(loaded)) => Ok(loaded),
            _ => Err(self.discard().await),
        }
    }

    async fn discard(&self) -> Error {
        self.blobs
            .remove(&self.key)
            .await
            .err()
            .unwrap_or_else(|| Error::new(ErrorKind::Damaged, "a stored result is damaged or gone"))
    }
}

/// A pack in memory, whose records have all passed their checks.
pub struct Loaded {
    bytes: Bytes,
    records: Vec<(Range<u64>, u32)>,
}

impl Loaded {
    pub fn get(&self, index: usize) -> Option<Vec<u8>> {
        let (range, _) = self.records.get(index)?;
        lz4_flex::decompress_size_prepended(&self.bytes[range.start as usize..range.end as usize]).ok()
    }
}

fn unpack(record: &[u8], crc: u32) -> Option<Vec<u8>> {
    (crc32fast::hash(record) == crc).then(|| lz4_flex::decompress_size_prepended(record).ok())?
}
