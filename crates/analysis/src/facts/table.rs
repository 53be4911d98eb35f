//! A table that works out each of its values once, whichever thread asks first.

use std::{
    hash::{Hash, Hasher},
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

use bytes::Bytes;
use foldhash::HashMap;

/// Some bytes as a key, by where they lie, so that they are not read. It holds them, so no others can come to lie there.
pub struct Buffer(Bytes);

impl Buffer {
    pub fn of(bytes: &Bytes) -> Self {
        Self(bytes.clone())
    }
}

impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(&*self.0, &*other.0)
    }
}

impl Eq for Buffer {}

impl Hash for Buffer {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(&*self.0, state);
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
        let slot = self.slots().entry(key).or_default().clone();
        slot.get_or_init(compute).clone()
    }

    /// All that has been worked out so far, in no order.
    pub fn entries(&self) -> Vec<(K, V)>
    where
        K: Clone,
    {
        self.slots().iter().filter_map(|(key, slot)| Some((key.clone(), slot.get()?.clone()))).collect()
    }

    fn slots(&self) -> MutexGuard<'_, HashMap<K, Arc<OnceLock<V>>>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
