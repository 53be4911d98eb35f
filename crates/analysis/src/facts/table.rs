//! A table that works out each of its values once, whichever thread asks first.

use std::{
    hash::{BuildHasher, Hash, Hasher},
    sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError},
};

use bytes::Bytes;
use foldhash::{HashMap, fast::RandomState};

/// A file's bytes as a key. They are hashed beforehand, so that no table is locked meanwhile.
pub struct Content {
    bytes: Bytes,
    hash: u64,
}

impl Content {
    pub fn of(bytes: &Bytes) -> Self {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        Self { bytes: bytes.clone(), hash: HASHER.hash_one(&bytes[..]) }
    }
}

impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(&*self.bytes, &*other.bytes) || self.bytes == other.bytes
    }
}

impl Eq for Content {}

impl Hash for Content {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hash.hash(state);
    }
}

pub struct Table<K, V> {
    slots: Mutex<HashMap<K, Arc<OnceLock<V>>>>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { slots: Mutex::default() }
    }
}

impl<K: Hash + Eq, V: Clone> Table<K, V> {
    /// The value for `key`. Other threads that want it wait, so `compute` must not hand work to rayon: its own thread
    /// could take up one of those waiting tasks.
    pub fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let slot = self.slots.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        slot.get_or_init(compute).clone()
    }
}
