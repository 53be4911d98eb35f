//! Watches, and what is known of the packages that they watch.

use std::{collections::BTreeSet, time::Duration};

use shipdiff_registry::PackageId;

use super::{
    Job, Store,
    database::{Dialect, Transaction},
    from_json, from_word, jobs,
    query::{Query, Row},
    sql, to_json,
};
use crate::{
    clock,
    domain::{Known, ShownWatch, Watch, WatchChanges},
    error::{Error, Result},
};

/// How a package's listing was last seen.
pub struct Seen {
    pub registry: Option<String>,
    pub etag: Option<String>,
    pub revision: i64,
}

#[derive(serde::Serialize, utoipa::ToSchema)]
pub struct Imported {
    /// How many the file names.
    pub packages: usize,
    /// How many of those were not watched yet.
    pub added: usize,
    /// Shown only here.
    pub generated_secrets: Vec<String>,
}

fn watch_of(row: &Row) -> Result<Watch> {
    Ok(Watch {
        id: row.get("id")?,
        package: PackageId::new(from_word(&row.text("ecosystem")?)?, &row.text("name")?)?,
        schedule: row.get("schedule")?,
        notify: from_json(&row.text("notify")?)?,
        min_severity: row.get::<Option<String>>("min_severity")?.as_deref().map(from_word).transpose()?,
        paused: row.get("paused")?,
        next_poll_at: row.get("next_poll_at")?,
        last_poll_at: row.get("last_poll_at")?,
        last_error: row.get("last_error")?,
        failures: row.get::<i64>("failures")?.try_into().unwrap_or(u32::MAX),
    })
}

/// Binds `schedule`, `notify`, `min_severity`, `paused` and `next_poll_at`.
fn with_settings(query: Query, watch: &Watch) -> Result<Query> {
    let query = query.bind(&watch.schedule).bind(to_json(&watch.notify)?);
    Ok(query.bind(watch.min_severity.map(|it| it.to_string())).bind(watch.paused).bind(watch.next_poll_at))
}

pub(super) async fn watches_of(transaction: &mut Transaction, package: &PackageId) -> Result<Vec<Watch>> {
    let query = sql("SELECT * FROM watches WHERE ecosystem = $1 AND name = $2 ORDER BY id");
    query.package(package).all(transaction, watch_of).await
}

async fn insert(transaction: &mut Transaction, watch: &Watch) -> Result<i64> {
    let package = sql("INSERT INTO watched_packages (ecosystem, name) VALUES ($1, $2) ON CONFLICT DO NOTHING");
    package.package(&watch.package).run(&mut *transaction).await?;
    let query = sql("INSERT INTO watches (ecosystem, name, schedule, notify, min_severity, paused, next_poll_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING id");
    with_settings(query.package(&watch.package), watch)?.one(transaction, |row| row.get("id")).await
}

fn unknown(id: i64) -> Error {
    Error::not_found(format!("there is no watch {id}"))
}

impl Store {
    /// Gives the watch and whether it is new. One just like it is not added again.
    pub async fn add_watch(&self, watch: Watch) -> Result<(Watch, bool)> {
        let mut transaction = self.database.begin().await?;
        if let Some(twin) =
            watches_of(&mut transaction, &watch.package).await?.into_iter().find(|it| it.is_like(&watch))
        {
            return Ok((twin, false));
        }
        let id = insert(&mut transaction, &watch).await?;
        transaction.commit().await?;
        Ok((Watch { id, ..watch }, true))
    }

    /// Adds a watch with these settings for each package that has none.
    pub async fn import_watches(&self, packages: BTreeSet<PackageId>, settings: WatchChanges) -> Result<Imported> {
        let mut imported = Imported { packages: packages.len(), added: 0, generated_secrets: Vec::new() };
        let Some(mut model) = packages.first().cloned().map(Watch::new) else { return Ok(imported) };
        let (secrets, mut transaction) = (model.change(settings)?, self.database.begin().await?);
        for package in packages {
            if watches_of(&mut transaction, &package).await?.is_empty() {
                insert(&mut transaction, &Watch { package, ..model.clone() }).await?;
                imported.added += 1;
            }
        }
        transaction.commit().await?;
        imported.generated_secrets.extend(secrets.into_iter().filter(|_| imported.added > 0));
        Ok(imported)
    }

    /// `change` gives the secrets that it made up.
    pub async fn change_watch(
        &self,
        id: i64,
        change: impl FnOnce(&mut Watch) -> Result<Vec<String>>,
    ) -> Result<ShownWatch> {
        let mut transaction = self.database.begin().await?;
        let watch = sql("SELECT * FROM watches WHERE id = $1").bind(id).optional(&mut transaction, watch_of).await?;
        let mut watch = watch.ok_or_else(|| unknown(id))?;
        let generated_secrets = change(&mut watch)?;
        let query = sql(
            "UPDATE watches SET schedule = $2, notify = $3, min_severity = $4, paused = $5, next_poll_at = $6 WHERE id = $1",
        );
        with_settings(query.bind(id), &watch)?.run(&mut transaction).await?;
        transaction.commit().await?;
        Ok(ShownWatch { generated_secrets, ..watch.shown() })
    }

    /// Its events stay.
    pub async fn remove_watch(&self, id: i64) -> Result<()> {
        let mut transaction = self.database.begin().await?;
        let removed =
            sql("DELETE FROM watches WHERE id = $1 RETURNING *").bind(id).optional(&mut transaction, watch_of);
        let package = removed.await?.ok_or_else(|| unknown(id))?.package;
        if watches_of(&mut transaction, &package).await?.is_empty() {
            let query = sql("DELETE FROM watched_packages WHERE ecosystem = $1 AND name = $2");
            query.package(&package).run(&mut transaction).await?;
        }
        transaction.commit().await
    }

    pub async fn watch(&self, id: i64) -> Result<Option<Watch>> {
        sql("SELECT * FROM watches WHERE id = $1").bind(id).optional(&self.database, watch_of).await
    }

    pub async fn watches(&self) -> Result<Vec<Watch>> {
        sql("SELECT * FROM watches ORDER BY id").all(&self.database, watch_of).await
    }

    /// The watches whose names hold `text`, those whose last poll failed first.
    pub async fn find_watches(&self, text: &str, offset: i64, limit: i64) -> Result<Vec<Watch>> {
        let query = sql("SELECT * FROM watches WHERE $1 = '' OR replace(name, $1, '') <> name
             ORDER BY last_error IS NULL, name, id LIMIT $2 OFFSET $3");
        query.bind(text).bind(limit).bind(offset.max(0)).all(&self.database, watch_of).await
    }

    /// Takes the watches that are due, and makes them due again at `until` in case nobody reports back.
    pub async fn claim_due_watches(&self, most: usize, until: i64) -> Result<Vec<Watch>> {
        let leaving_other_nodes_theirs = match self.database.dialect() {
            Dialect::Sqlite => "",
            Dialect::Postgres => "FOR UPDATE SKIP LOCKED",
        };
        let query = sql(sqlx::AssertSqlSafe(format!(
            "WITH due AS MATERIALIZED (
                 SELECT id FROM watches WHERE paused = FALSE AND next_poll_at <= $2
                 ORDER BY next_poll_at LIMIT $3 {leaving_other_nodes_theirs}
             ) UPDATE watches SET next_poll_at = $1 WHERE id IN (SELECT id FROM due) RETURNING *"
        )));
        query.bind(until).bind(clock::now()).bind(most as i64).all(&self.database, watch_of).await
    }

    pub async fn put_off_poll(&self, id: i64, until: i64) -> Result<()> {
        sql("UPDATE watches SET next_poll_at = $2 WHERE id = $1")
            .bind(id)
            .bind(until)
            .run(&self.database)
            .await
            .map(drop)
    }

    /// A poll serves every watch of its package, but only moves its own watch's next one.
    pub async fn record_poll(&self, watch: &Watch, next_at: i64, failures: u32, error: Option<String>) -> Result<()> {
        let query = sql(
            "UPDATE watches SET last_poll_at = $1, last_error = $2, failures = $3,
             next_poll_at = CASE WHEN id = $4 AND schedule = $5 THEN $6 ELSE next_poll_at END WHERE ecosystem = $7 AND name = $8",
        );
        let query = query.bind(clock::now()).bind(error).bind(i64::from(failures)).bind(watch.id).bind(&watch.schedule);
        query.bind(next_at).package(&watch.package).run(&self.database).await.map(drop)
    }

    /// `None` if the package is no longer watched.
    pub async fn seen(&self, package: &PackageId) -> Result<Option<Seen>> {
        let read = |row: &Row| {
            Ok(Seen { registry: row.get("registry")?, etag: row.get("etag")?, revision: row.get("revision")? })
        };
        let query = sql("SELECT registry, etag, revision FROM watched_packages WHERE ecosystem = $1 AND name = $2");
        query.package(package).optional(&self.database, read).await
    }

    pub async fn known(&self, package: &PackageId) -> Result<Option<Known>> {
        let query = sql("SELECT known FROM watched_packages WHERE ecosystem = $1 AND name = $2 AND known IS NOT NULL");
        query.package(package).optional(&self.database, |row| from_json(&row.text("known")?)).await
    }

    /// Commits what is now known and the job for what changed together, or neither if another poll got there first.
    pub async fn record_observations(
        &self,
        package: &PackageId,
        seen: &Seen,
        known: &Known,
        job: Option<&impl Job>,
    ) -> Result<()> {
        let query = sql("UPDATE watched_packages SET known = $1, registry = $2, etag = $3, revision = revision + 1
             WHERE ecosystem = $4 AND name = $5 AND revision = $6");
        let query = query.bind(to_json(known)?).bind(seen.registry.clone()).bind(seen.etag.clone()).package(package);
        let mut transaction = self.database.begin().await?;
        let is_first = query.bind(seen.revision).run(&mut transaction).await? == 1;
        if let Some(job) = job.filter(|_| is_first) {
            jobs::push(&mut transaction, job, Duration::ZERO).await?;
        }
        transaction.commit().await
    }
}
