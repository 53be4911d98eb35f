//! A blob of records that can be read one at a time, so that asking for one file never reads a whole comparison.

use std::{ops::Range, sync::Arc};

use bytes::Bytes;
use shipdiff_base::{
    blocking::off_thread,
    error::{Error, ErrorKind, Result},
    records::{ENTRY_BYTES, Records, crc},
};

use crate::blobs::{BlobKey, Blobs};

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

impl Entry {
    fn is_intact(&self, key: &BlobKey, index: usize, packed: &[u8]) -> bool {
        crc(key.name(), index, self.size, packed) == self.crc
    }

    fn unpack(&self, packed: &[u8]) -> Option<Vec<u8>> {
        lz4_flex::decompress(packed, self.size as usize).ok()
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
    pub async fn load(&self) -> Result<Records> {
        match self.blobs.get_records(&self.key).await? {
            Some(records) => Ok(records),
            None => Err(self.discard().await),
        }
    }

    /// Removes the pack, so that it will be made again, and gives the error that says so.
    pub async fn discard(&self) -> Error {
        tracing::info!(blob = %self.key.path(), "a stored result is damaged or gone, and will be made again");
        let damaged = || Error::new(ErrorKind::Damaged, "a stored result is damaged or gone");
        self.blobs.remove(&self.key).await.err().unwrap_or_else(damaged)
    }
}

impl Blobs {
    /// A whole pack. `None` if it is missing or damaged.
    pub async fn get_records(&self, key: &BlobKey) -> Result<Option<Records>> {
        let Some(pack) = self.get(key).await? else { return Ok(None) };
        self.touch(key);
        let key = key.clone();
        off_thread(move || Records::decode(key.name(), &pack)).await
    }

    pub async fn put_records(&self, key: &BlobKey, records: Records) -> Result<()> {
        let name = key.name().to_owned();
        self.put(key, off_thread(move || records.encode(&name)).await?).await
    }
}
