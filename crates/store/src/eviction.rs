//! Keeps the cache within its cap, by removing what was used longest ago. Evidence is neither counted nor removed.
//!
//! Sizes come from a listing of the blob store, so no crash can leave a count wrong.

use std::{
    collections::{HashMap, HashSet},
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use futures_util::future::try_join_all;
use shipdiff_archive::ByteSize;
use shipdiff_base::{clock, error::Result, metrics::METRICS};

use crate::{
    blobs::{Kind, Listed},
    failure::answers,
    handle::Store,
    query::sql,
};

/// Other nodes and commands write too, so a listing is due this often whatever this process has written.
const EVICT_EVERY: Duration = Duration::from_secs(600);
const RECORD_USES_EVERY: Duration = Duration::from_secs(60);
const TICK: Duration = Duration::from_millis(500);
const AFTER_FAULT: Duration = Duration::from_secs(20);
/// How many blobs are removed, or uses recorded, in one transaction, which holds up every other writer.
const BATCH: usize = 32;
const REMOVE_WITHIN: Duration = Duration::from_secs(5);

impl Store {
    /// Evicts for ever, each time that a twentieth of `cap` has been written.
    pub async fn keep_within(&self, cap: ByteSize) {
        let (mut evict_at, mut record_at) = (Instant::now(), Instant::now());
        loop {
            let now = Instant::now();
            let outcome = if now >= evict_at || self.blobs.written_bytes.load(Ordering::Relaxed) > cap.0 / 20 {
                evict_at = now + EVICT_EVERY;
                self.evict(cap).await.map(drop).inspect_err(|_| evict_at = now)
            } else if now >= record_at {
                record_at = now + RECORD_USES_EVERY;
                self.record_uses().await
            } else {
                Ok(())
            };
            let failed = outcome.inspect_err(|error| tracing::warn!(%error, "the cache cannot be tidied")).is_err();
            tokio::time::sleep(if failed { AFTER_FAULT } else { TICK }).await;
        }
    }

    /// What a command does in place of [`Self::keep_within`], before it exits.
    pub async fn tidy(&self, cap: ByteSize) -> Result<()> {
        match self.blobs.written_bytes.load(Ordering::Relaxed) {
            0 => self.record_uses().await,
            _ => self.evict(cap).await.map(drop),
        }
    }

    /// If the cache is over `cap`, brings it down to nine tenths of that. Gives the bytes freed.
    pub async fn evict(&self, cap: ByteSize) -> Result<ByteSize> {
        self.blobs.written_bytes.store(0, Ordering::Relaxed);
        self.claim_blobs().await?;
        let partial_bytes = self.blobs.remove_partial().await?;
        // On a full disk this fails, and that is no reason to free nothing.
        let recorded = self.record_uses().await;
        let uses = sql("SELECT * FROM blob_uses").all(&self.database, |it| Ok((it.text("path")?, it.get("used_at")?)));
        let mut uses: HashMap<String, i64> = uses.await?.into_iter().collect();
        let evidence = sql("SELECT digest FROM evidence WHERE keep_until > $1").bind(clock::now());
        let evidence: HashSet<_> = evidence.all(&self.database, |it| it.text("digest")).await?.into_iter().collect();

        let (kept, mut cached): (Vec<_>, Vec<_>) = (self.blobs.list(&Kind::ALL).await?.into_iter())
            .map(|blob| (uses.remove(blob.key.path().as_ref()).unwrap_or(blob.written_at), blob))
            .partition(|(_, blob)| evidence.contains(&blob.key.digest.to_string()));
        cached.sort_by_key(|(used_at, _)| *used_at);
        let size = |blobs: &[(i64, Listed)]| blobs.iter().map(|(_, it)| it.size).sum::<u64>();
        let before = size(&cached);
        let mut surplus = if before > cap.0 { before - cap.0 / 10 * 9 } else { 0 };
        let is_excess = |blob: &&Listed| {
            let is_needed = surplus > 0;
            surplus = surplus.saturating_sub(blob.size);
            is_needed
        };
        let excess: Vec<_> = cached.iter().map(|(_, blob)| blob).take_while(is_excess).collect();

        let mut freed = 0;
        for batch in excess.chunks(BATCH) {
            freed += self.remove_unless_evidence(batch).await?;
        }
        METRICS.evicted_bytes.inc_by(freed);
        METRICS.stored_bytes.with_label_values(&["cache"]).set((before - freed) as i64);
        METRICS.stored_bytes.with_label_values(&["evidence"]).set(size(&kept) as i64);
        // What is left are uses of blobs that are gone.
        for path in uses.into_keys() {
            sql("DELETE FROM blob_uses WHERE path = $1").bind(path).run(&self.database).await?;
        }
        sql("DELETE FROM evidence WHERE keep_until <= $1").bind(clock::now()).run(&self.database).await?;
        recorded.map(|()| ByteSize(freed + partial_bytes))
    }

    /// The lock is held throughout, so that nothing becomes evidence between being checked and being removed.
    async fn remove_unless_evidence(&self, blobs: &[&Listed]) -> Result<u64> {
        let (mut transaction, mut doomed) = (self.database.begin().await?, Vec::new());
        for blob in blobs {
            let evidence = sql("SELECT 1 FROM evidence WHERE digest = $1 AND keep_until > $2");
            if !evidence.bind(blob.key.digest.to_string()).bind(clock::now()).exists(&mut transaction).await? {
                doomed.push(blob);
            }
        }
        // The blobs go first, which on a full disk makes room for the rest.
        answers("the blob store", REMOVE_WITHIN, try_join_all(doomed.iter().map(|it| self.blobs.remove(&it.key))))
            .await?;
        for Listed { key, .. } in &doomed {
            sql("DELETE FROM blob_uses WHERE path = $1").bind(key.path().as_ref()).run(&mut transaction).await?;
            if key.kind == Kind::Archive {
                sql("DELETE FROM archives WHERE digest = $1")
                    .bind(key.digest.to_string())
                    .run(&mut transaction)
                    .await?;
            }
        }
        transaction.commit().await?;
        Ok(doomed.iter().map(|it| it.size).sum())
    }

    async fn record_uses(&self) -> Result<()> {
        for batch in Vec::from_iter(self.blobs.take_used()).chunks(8 * BATCH) {
            let mut transaction = self.database.begin().await?;
            for (key, used_at) in batch {
                let query = sql("INSERT INTO blob_uses VALUES ($1, $2) ON CONFLICT (path) DO UPDATE SET used_at = $2");
                query.bind(key.path().as_ref()).bind(*used_at).run(&mut transaction).await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }
}
