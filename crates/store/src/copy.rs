//! Copies one installation into another, whatever their back ends. Backup, restore and moving to PostgreSQL are all this.

use std::{collections::HashSet, path::Path};

use futures_util::{StreamExt, TryStreamExt, stream};
use shipdiff_base::{
    blocking::off_thread,
    clock,
    error::{Error, Result},
};
use shipdiff_registry::Digest;
use sqlx::AssertSqlSafe;

use crate::{
    blobs::{BlobKey, Kind},
    database::{Dialect, Transaction},
    failure::database_failed,
    handle::Store,
    jobs::StoredJob,
    location::Location,
    query::sql,
    unfinished_backup,
    watch_rows::LIVE,
};

/// Every table, each after those that it refers to, but for `installation`, `blob_uses` and `sessions`.
const TABLES: [&str; 17] = [
    "archives",
    "evidence",
    "watched_packages",
    "watches",
    "removed_watches",
    "receivers",
    "watch_receivers",
    "detached_secrets",
    "feeds",
    "hints",
    "pending_reviews",
    "events",
    "inbox",
    "inbox_names",
    "deliveries",
    "updates",
    "update_ticks",
];
/// Those whose ids are counted up.
const NUMBERED: [&str; 3] = ["watches", "events", "deliveries"];
const CONCURRENT_BLOBS: usize = 4;

#[derive(Default)]
pub struct Copied {
    pub watches: usize,
    pub events: usize,
    pub updates: usize,
    pub archives: usize,
    /// The archives that are evidence and could not be copied, because they are gone or damaged.
    pub lost: Vec<Digest>,
}

impl Store {
    /// Copies into a data folder, which is marked as unfinished until it has everything.
    pub async fn back_up(&self, folder: &Path) -> Result<Copied> {
        // A folder that has a database may be a good backup, and is marked only once it is known to be empty.
        if !Location::database_in(folder).exists() {
            unfinished_backup::mark(folder)?;
        }
        let target = Self::open_even_if_unfinished(&Location::data_folder(folder)).await?;
        let copied = self.copy_under_mark(&target, folder).await;
        target.close().await;
        copied
    }

    async fn copy_under_mark(&self, target: &Self, folder: &Path) -> Result<Copied> {
        self.check_can_copy_into(target).await?;
        unfinished_backup::mark(folder)?;
        let copied = self.copy_into(target).await?;
        unfinished_backup::unmark(folder)?;
        Ok(copied)
    }

    /// Copies all but derived results, as it is at one moment, into a store that has no watches, events or updates. Those
    /// arrive last and together, so a copy that fails can be run again.
    pub async fn copy_into(&self, target: &Self) -> Result<Copied> {
        self.check_can_copy_into(target).await?;
        self.prepare(target).await?;
        let archives = self
            .copy_blobs(
                target,
                self.blobs.list(&[Kind::Archive, Kind::Attestation]).await?.into_iter().map(|it| it.key),
            )
            .await?;
        let mut copied = Copied { archives, ..Copied::default() };

        let (mut from, mut to) = (self.database.snapshot().await?, target.database.begin().await?);
        from.allow_pauses().await?;
        to.allow_pauses().await?;
        refuse_if_used(&mut to).await?;
        // Any that it has were removed, and their ids would clash.
        for table in ["watches", "receivers", "watched_packages", "feeds", "hints"] {
            sql(AssertSqlSafe(format!("DELETE FROM {table}"))).run(&mut to).await?;
        }
        for table in TABLES {
            let rows = copy_rows(table, &mut from, &mut to).await?;
            match table {
                "watches" => copied.watches = rows,
                "removed_watches" => copied.watches -= rows,
                "events" => copied.events = rows,
                "updates" => copied.updates = rows,
                _ => {}
            }
        }
        for table in NUMBERED {
            copy_counter(table, &mut from, &mut to).await?;
        }
        for job in StoredJob::unfinished(&mut from).await? {
            job.push(&mut to).await?;
        }

        // A service that is running may have kept more evidence since the blobs were listed.
        let evidence = sql("SELECT digest FROM evidence WHERE keep_until > $1").bind(clock::now());
        let evidence = evidence.all(&mut from, |row| row.text("digest")).await?;
        let present: HashSet<_> = target.blobs.list(&[Kind::Archive]).await?.into_iter().map(|it| it.key).collect();
        let digests: Vec<Digest> = evidence.iter().filter_map(|it| it.parse().ok()).collect();
        self.copy_late_attestations(target, &digests).await?;
        for digest in digests.into_iter().filter(|it| !present.contains(&BlobKey::archive(it))) {
            match self.copy_blobs(target, [BlobKey::archive(&digest)]).await? {
                0 => copied.lost.push(digest),
                _ => copied.archives += 1,
            }
        }
        to.commit().await.map(|()| copied)
    }

    /// An attestation may arrive, or replace a decoded one, long after its archive.
    async fn copy_late_attestations(&self, target: &Self, evidence: &[Digest]) -> Result<()> {
        let evidence: HashSet<_> = evidence.iter().collect();
        let copied = target.blobs.list(&[Kind::Attestation]).await?;
        let copied: HashSet<_> = copied.into_iter().map(|blob| (blob.key, blob.size)).collect();
        let mut late = self.blobs.list(&[Kind::Attestation]).await?;
        late.retain(|blob| evidence.contains(&blob.key.digest) && !copied.contains(&(blob.key.clone(), blob.size)));
        self.copy_blobs(target, late.into_iter().map(|blob| blob.key)).await.map(drop)
    }

    async fn check_can_copy_into(&self, target: &Self) -> Result<()> {
        let id = self.installation_id().await?;
        self.check_owner(&[&id]).await?;
        refuse_if_used(&mut target.database.snapshot().await?).await?;
        // After the loss of a database, the blobs that were its are still there.
        target.check_owner(&[&id, &target.installation_id().await?]).await.map(drop)
    }

    /// Makes `target` this installation, and tells it what is evidence before a node of its could evict any.
    async fn prepare(&self, target: &Self) -> Result<()> {
        let id = self.installation_id().await?;
        // An earlier copy may have been killed.
        target.blobs.remove_partial().await?;
        target.blobs.set_owner(id.clone()).await?;
        let (mut from, mut to) = (self.database.snapshot().await?, target.database.begin().await?);
        from.allow_pauses().await?;
        copy_rows("evidence", &mut from, &mut to).await?;
        sql("UPDATE installation SET id = $1").bind(id).run(&mut to).await?;
        to.commit().await
    }

    /// Gives how many archives it copied. One that is gone or damaged is left out.
    async fn copy_blobs(&self, target: &Self, keys: impl IntoIterator<Item = BlobKey>) -> Result<usize> {
        let copy = async |key: BlobKey| {
            let Some(bytes) = self.blobs.get(&key).await? else { return Ok(0) };
            let (digest, bytes) = off_thread(move || (Digest::of(&bytes), bytes)).await?;
            if key.kind == Kind::Archive && digest != key.digest {
                return Ok(0);
            }
            target.blobs.put(&key, bytes).await.map(|()| usize::from(key.kind == Kind::Archive))
        };
        let copies = stream::iter(keys).map(copy).buffer_unordered(CONCURRENT_BLOBS);
        copies.try_fold(0, async |sum, copied| Ok(sum + copied)).await
    }
}

async fn refuse_if_used(target: &mut Transaction) -> Result<()> {
    let refusal = |what| {
        Err(Error::bad_request(format!("the destination has {what} already"))
            .with_hint("copy into a new database or folder"))
    };
    let in_use = format!("SELECT 1 FROM watches WHERE {LIVE} UNION ALL SELECT 1 FROM events LIMIT 1");
    if sql(AssertSqlSafe(in_use)).exists(&mut *target).await? {
        return refusal("watches or events");
    }
    if sql("SELECT 1 FROM receivers WHERE NOT implicit LIMIT 1").exists(&mut *target).await? {
        return refusal("receivers");
    }
    if sql("SELECT 1 FROM updates WHERE expires_at > $1 LIMIT 1").bind(clock::now()).exists(target).await? {
        return refusal("updates");
    }
    Ok(())
}

/// Gives how many there were.
async fn copy_rows(table: &str, from: &mut Transaction, to: &mut Transaction) -> Result<usize> {
    let (mut rows, mut count) = (sql(AssertSqlSafe(format!("SELECT * FROM {table}"))).rows(from), 0);
    while let Some(row) = rows.try_next().await.map_err(database_failed)? {
        let (columns, values): (Vec<_>, Vec<_>) = row.values()?.into_iter().unzip();
        let columns = columns.iter().map(|it| format!("\"{}\"", it.replace('"', ""))).collect::<Vec<_>>().join(", ");
        let places = (1..=values.len()).map(|it| format!("${it}")).collect::<Vec<_>>().join(", ");
        // The destination has the evidence already, and may have downloaded some of the same archives.
        let insert =
            sql(AssertSqlSafe(format!("INSERT INTO {table} ({columns}) VALUES ({places}) ON CONFLICT DO NOTHING")));
        values.into_iter().fold(insert, |query, value| query.bind(value)).run(&mut *to).await?;
        count += 1;
    }
    Ok(count)
}

/// The id of a row that was removed must not be given again, since clients and jobs may still hold it.
async fn copy_counter(table: &str, from: &mut Transaction, to: &mut Transaction) -> Result<()> {
    let read = match from.dialect() {
        Dialect::Sqlite => "SELECT seq FROM sqlite_sequence WHERE name = $1",
        Dialect::Postgres => "SELECT pg_sequence_last_value(pg_get_serial_sequence($1, 'id')) AS seq",
    };
    let last: Option<Option<i64>> = sql(read).bind(table).optional(from, |row| row.get("seq")).await?;
    let Some(last) = last.flatten().filter(|it| *it > 0) else { return Ok(()) };
    let write = match to.dialect() {
        Dialect::Sqlite => {
            sql("DELETE FROM sqlite_sequence WHERE name = $1").bind(table).run(&mut *to).await?;
            "INSERT INTO sqlite_sequence VALUES ($1, $2)"
        }
        Dialect::Postgres => "SELECT setval(pg_get_serial_sequence($1, 'id'), $2)",
    };
    sql(write).bind(table).bind(last).run(to).await.map(drop)
}
