//! Spares an archive a second SHA-256 when it is read back.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use moka::sync::Cache;
use shipdiff_registry::Digest;

const MAX_ARCHIVES: u64 = 1024;

/// A quick hash of each archive whose digest this process has taken. Its seed is random and never leaves the process.
#[derive(Clone)]
pub(super) struct CheckedArchives {
    hasher: RandomState,
    hashes: Cache<Digest, u64>,
}

impl CheckedArchives {
    pub fn new() -> Self {
        Self { hasher: RandomState::default(), hashes: Cache::new(MAX_ARCHIVES) }
    }

    /// `digest` must have been taken of these very bytes.
    pub fn remember(&self, bytes: &[u8], digest: &Digest) {
        self.hashes.insert(digest.clone(), self.hasher.hash_one(bytes));
    }

    pub fn has_digest(&self, bytes: &[u8], digest: &Digest) -> bool {
        match self.hashes.get(digest) {
            Some(hash) => self.hasher.hash_one(bytes) == hash,
            None => Digest::of(bytes) == *digest,
        }
    }
}
