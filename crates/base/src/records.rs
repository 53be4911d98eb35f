//! The format of a pack.
//!
//! It holds the number of records; then each record's packed size, full size and CRC-32; then the records, each
//! compressed with LZ4. All numbers are 32 bits, little-endian. A CRC also covers the blob's name and the record's index
//! and size, so that a record that is whole but in the wrong place fails too.

use bytes::Bytes;
use rayon::prelude::*;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::error::{Error, Result};

pub const ENTRY_BYTES: u64 = 12;

/// Records that are compressed, and ready to be stored under any key.
#[derive(Clone, Serialize, Deserialize)]
pub struct Records(Vec<(Bytes, u32)>);

impl Records {
    pub fn new(records: impl IndexedParallelIterator<Item = impl AsRef<[u8]>>) -> Self {
        Self(records.map(|it| compress(it.as_ref())).collect())
    }

    pub fn one(record: impl AsRef<[u8]>) -> Self {
        Self(vec![compress(record.as_ref())])
    }

    pub fn json(value: &impl Serialize) -> Result<Self> {
        serde_json::to_vec(value).map(Self::one).map_err(|error| Error::internal("a result cannot be stored", error))
    }

    /// The records of the pack that is stored under `name`. `None` if any of it is damaged.
    pub fn decode(name: &str, pack: &Bytes) -> Option<Self> {
        let count = u32::from_le_bytes(*pack.first_chunk()?) as usize;
        let mut start = count.checked_mul(ENTRY_BYTES as usize)?.checked_add(4)?;
        let numbers = pack.get(4..start)?.as_chunks().0;
        let mut records = Vec::with_capacity(count);
        for (index, entry) in numbers.as_chunks::<3>().0.iter().enumerate() {
            let [packed_size, size, stated_crc] = entry.map(u32::from_le_bytes);
            let packed = pack.get(start..)?.get(..packed_size as usize)?;
            if crc(name, index, size, packed) != stated_crc {
                return None;
            }
            records.push((pack.slice_ref(packed), size));
            start += packed.len();
        }
        (count > 0 && start == pack.len()).then_some(Self(records))
    }

    pub fn get(&self, index: usize) -> Option<Vec<u8>> {
        let (packed, size) = self.0.get(index)?;
        lz4_flex::decompress(packed, *size as usize).ok()
    }

    /// The first record, read as JSON.
    pub fn parse<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&self.get(0)?).ok()
    }

    pub fn packed_size(&self) -> usize {
        self.0.iter().map(|(packed, _)| packed.len()).sum()
    }

    pub fn encode(self, name: &str) -> Bytes {
        let mut pack = Vec::with_capacity(4 + self.0.len() * ENTRY_BYTES as usize + self.packed_size());
        pack.extend((self.0.len() as u32).to_le_bytes());
        for (index, (packed, size)) in self.0.iter().enumerate() {
            pack.extend(
                [packed.len() as u32, *size, crc(name, index, *size, packed)].into_iter().flat_map(u32::to_le_bytes),
            );
        }
        self.0.into_iter().for_each(|(packed, _)| pack.extend_from_slice(&packed));
        pack.into()
    }
}

fn compress(record: &[u8]) -> (Bytes, u32) {
    let mut packed = lz4_flex::compress(record);
    packed.shrink_to_fit();
    (packed.into(), record.len() as u32)
}

pub fn crc(name: &str, index: usize, size: u32, packed: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    for part in [name.as_bytes(), &(index as u32).to_le_bytes(), &size.to_le_bytes(), packed] {
        hasher.update(part);
    }
    hasher.finalize()
}
