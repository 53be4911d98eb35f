//! Copies one installation into another, whatever their back ends. Backup, restore and moving to PostgreSQL are all this.

use std::collections::HashSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use shipdiff_registry::Digest;
use sqlx::AssertSqlSafe;

use super::{
    BlobKey, Store,
    blobs::Kind,
    database::{Dialect, Transaction},
    jobs::StoredJob,
    sql,
};
use crate::{
    error::{Error, Result},
    service::off_thread,
};

/// Every table, each after those that it refers to. Which blobs were used when is not worth keeping.
const TABLES: [&str; 6] = ["archives", "evidence", "watched_packages", "watches", "events", "deliveries"];
/// Those whose ids are counted up.
const NUMBERED: [&str; 3] = ["watches", "events", "deliveries"];
const CONCURRENT_BLOBS: usize = 4;

#[derive(Default)]
pub struct Copied {
    pub watches: usize,
    pub events: usize,
    pub archives: usize,
    /// The archives that were left out, because they no longer match their hashes.
    pub damaged: Vec<Digest>,
}

impl Store {
    /// Copies all but derived results, as it is at one moment, into a store that has no watches and no events. The rows
    /// arrive together or not at all, so a copy that fails can be run again.
    pub async fn copy_into(&self, target: &Self) -> Result<Copied> {
        let (mut copied, mut seen) = (Copied::default(), HashSet::new());
        refuse_if_used(&mut target.database.snapshot().await?).await?;
        self.copy_blobs(target, &mut seen, &mut copied).await?;

        let (mut from, mut to) = (self.database.snapshot().await?, target.database.begin().await?);
        refuse_if_used(&mut to).await?;
        if let Dialect::Postgres = to.dialect() {
            sql("SET LOCAL idle_in_transaction_session_timeout = 0").run(&mut to).await?;
        }
        for table in TABLES {
            let rows = copy_rows(table, &mut from, &mut to).await?;
            match table {
                "watches" => copied.watches = rows,
                "events" => copied.events = rows,
                _ => {}
            }
        }
        for table in NUMBERED {
            copy_counter(table, &mut from, &mut to).await?;
        }
        for job in StoredJob::unfinished(&mut from).await? {
            job.push(&mut to).await?;
        }
        // A service that is running may have stored more by the time that the rows were read.
        self.copy_blobs(target, &mut seen, &mut copied).await?;
        to.commit().await.map(|()| copied)
    }

    async fn copy_blobs(&self, target: &Self, seen: &mut HashSet<BlobKey>, copied: &mut Copied) -> Result<()> {
        let listed = self.blobs.list(&[Kind::Archive, Kind::Attestation]).await?.into_iter().map(|it| it.key);
        let keys: Vec<_> = listed.filter(|key| seen.insert(key.clone())).collect();
        let copy = async |key: BlobKey| {
            // It may have been evicted since it was listed.
            let Some(bytes) = self.blobs.get(&key).await? else { return Ok(None) };
            let (digest, bytes) = off_thread(move || (Digest::of(&bytes), bytes)).await?;
            let is_intact = key.kind != Kind::Archive || digest == key.digest;
            if is_intact {
                target.blobs.put(&key, bytes).await?;
            }
            Ok::<_, Error>((key.kind == Kind::Archive).then_some((key.digest, is_intact)))
        };
        let mut copies = stream::iter(keys).map(copy).buffer_unordered(CONCURRENT_BLOBS);
        while let Some(archive) = copies.try_next().await? {
            match archive {
                Some((_, true)) => copied.archives += 1,
                Some((digest, false)) => copied.damaged.push(digest),
                None => {}
            }
        }
        Ok(())
    }
}

async fn refuse_if_used(target: &mut Transaction) -> Result<()> {
    match sql("SELECT 1 FROM watches UNION ALL SELECT 1 FROM events LIMIT 1").exists(target).await? {
        true => Err(Error::bad_request("the destination has watches or events already")
            .with_hint("copy into a new database or folder")),
        false => Ok(()),
    }
}

/// Gives how many there were.
async fn copy_rows(table: &str, from: &mut Transaction, to: &mut Transaction) -> Result<usize> {
    let (mut rows, mut count) = (sql(AssertSqlSafe(format!("SELECT * FROM {table}"))).rows(from), 0);
    while let Some(row) = rows.try_next().await? {
        let (columns, values): (Vec<_>, Vec<_>) = row.values()?.into_iter().unzip();
        let columns = columns.iter().map(|it| format!("\"{}\"", it.replace('"', ""))).collect::<Vec<_>>().join(", ");
        let places = (1..=values.len()).map(|it| format!("${it}")).collect::<Vec<_>>().join(", ");
        // The destination may have downloaded some of the same archives.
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
