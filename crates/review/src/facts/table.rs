//! A table that works out each of its values once, whichever thread asks first.

use std::{
    hash::{Hash, Hasher},
    sync::{Arc, Mutex, PoisonError},
};

use bytes::Bytes;
use foldhash::HashMap;
use shipdiff_archive::File;

/// A file's bytes as a key. Two files with the same bytes are one key.
#[derive(Clone, Eq)]
pub(super) struct Content(pub Bytes);

impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(&*self.0, &*other.0) || self.0 == other.0
    }
}

impl Hash for Content {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

/// A file of either snapshot, by its address. Both outlive the table.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct FileId(usize);

impl FileId {
    pub fn of(file: &File) -> Self {
        Self(std::ptr::from_ref(file).addr())
    }
}

pub(super) struct Table<K, V> {
    slots: Mutex<HashMap<K, Arc<Mutex<Option<V>>>>>,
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
        self.get_or_replace(key, |_| true, compute)
    }

    /// As [`Self::get`], but a value that `is_enough` refuses is worked out again.
    pub fn get_or_replace(&self, key: K, is_enough: impl FnOnce(&V) -> bool, compute: impl FnOnce() -> V) -> V {
        let slot = self.slots.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        match &*slot {
            Some(value) if is_enough(value) => value.clone(),
            _ => slot.insert(compute()).clone(),
        }
    }
}
