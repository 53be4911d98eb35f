//! Whether the stores work just now.

use std::time::{Duration, Instant};

use shipdiff_base::{clock, error::Result};

use crate::{failure::answers, handle::Store, query::sql};

/// Longer than either takes to report that it cannot be reached.
const CHECK_WITHIN: Duration = Duration::from_secs(4);
/// Anyone may ask whether a node is ready, and must not keep its stores busy that way.
const TRUST_PROBE_FOR: Duration = Duration::from_secs(1);

impl Store {
    /// Whether both stores answer. A node that passes this may start, since on a full disk it can make room.
    pub async fn check_readable(&self) -> Result<()> {
        let blobs = answers("the blob store", CHECK_WITHIN, self.blobs.check_readable());
        tokio::try_join!(self.check_database(), blobs).map(drop)
    }

    /// Whether both stores answer, and take a write.
    pub async fn check_writable(&self) -> Result<()> {
        self.check_readable().await?;
        let mut last_probe = self.last_probe.lock().await;
        if let Some((at, outcome)) = &*last_probe
            && at.elapsed() < TRUST_PROBE_FOR
        {
            return outcome.clone();
        }
        // This needs no transaction, and so does not wait for the lock that a frozen node may hold.
        let probe = sql("UPDATE installation SET probed_at = $1").bind(clock::now());
        let database = answers("the database", CHECK_WITHIN, probe.run(&self.database));
        let blobs = answers("the blob store", CHECK_WITHIN, self.blobs.check_writable());
        let outcome = tokio::try_join!(database, blobs).map(drop);
        *last_probe = Some((Instant::now(), outcome.clone()));
        outcome
    }

    pub(super) async fn check_database(&self) -> Result<()> {
        let query = sql("SELECT 1 FROM archives LIMIT 1");
        answers("the database", CHECK_WITHIN, query.exists(&self.database)).await.map(drop)
    }
}
