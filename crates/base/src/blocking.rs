//! Keeps CPU work away from the async threads, which must stay free to answer.

use crate::error::{Error, Result};

pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::internal("the work failed", error))
}
