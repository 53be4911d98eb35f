//! The two stores of one installation. The other files each add the methods for what they keep.

use std::sync::atomic::AtomicI64;

use crate::{blobs::Blobs, database::Database};

pub struct Store {
    pub(super) database: Database,
    pub blobs: Blobs,
    /// When both last took a write that was made only to try them.
    pub(super) probed_at: AtomicI64,
}

impl Store {
    pub async fn close(&self) {
        self.database.close().await;
    }
}
