//! The two stores of one installation. The other files each add the methods for what they keep.

use std::time::Instant;

use shipdiff_base::error::Result;
use tokio::sync::Mutex;

use crate::{blobs::Blobs, database::Database};

pub struct Store {
    pub(super) database: Database,
    pub blobs: Blobs,
    /// When both were last given a write only to try them, and how that went.
    pub(super) last_probe: Mutex<Option<(Instant, Result<()>)>>,
}

impl Store {
    pub async fn close(&self) {
        self.database.close().await;
    }
}
