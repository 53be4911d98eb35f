//! Caches in memory that are bounded by the size of what they hold.

use std::hash::Hash;

use moka::sync::{Cache, CacheBuilder};

/// What an entry costs besides its value: its key and the cache's bookkeeping.
const ENTRY_BYTES: usize = 1024;

pub(super) fn sized_cache<K, V>(capacity: u64, size_of: fn(&V) -> usize) -> CacheBuilder<K, V, Cache<K, V>>
where
    K: Hash + Eq + Send + Sync + 'static,
    V: Clone + Send + Sync + 'static,
{
    Cache::builder()
        .max_capacity(capacity)
        .weigher(move |_, value| (size_of(value) + ENTRY_BYTES).try_into().unwrap_or(u32::MAX))
}
