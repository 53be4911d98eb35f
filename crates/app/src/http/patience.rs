//! How long a client is kept waiting.

use std::time::Duration;

use shipdiff_base::error::{Error, ErrorKind, Result};

/// How long a request waits for its work. Proxies and bots often give up at 30 s.
pub const PATIENCE: Duration = Duration::from_secs(25);

/// Waits only so long for `work`. The service's part of it goes on, so that asking again finds it further along.
pub async fn within<T>(patience: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    let not_ready =
        || Error::new(ErrorKind::NotReady, "the result is not ready yet").with_hint("the work goes on, so ask again");
    tokio::time::timeout(patience, work).await.unwrap_or_else(|_| Err(not_ready()))
}
