//! Watches, and what is known of the packages that they watch.

use std::{collections::BTreeSet, time::Duration};

use shipdiff_registry::PackageId;
use sqlx::{Row, SqliteConnection, sqlite::SqliteRow};

use super::{Job, Store, from_json, jobs, to_json};
use crate::{
    clock,
    error::{Error, Result},
    watch::{Known, ShownWatch, Watch, WatchChanges},
};

/// How a package's listing was last seen.
#[derive(sqlx::FromRow)]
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

fn watch_of(row: SqliteRow) -> Result<Watch> {
    let ecosystem = row
        .try_get::<&str, _>("ecosystem")?
        .parse()
        .map_err(|error| Error::internal("a stored watch is invalid", error))?;
    Ok(Watch {
        id: row.try_get("id")?,
        package: PackageId::new(ecosystem, row.try_get("name")?)?,
        schedule: row.try_get("schedule")?,
        notify: from_json(row.try_get("notify")?)?,
        min_severity: row
            .try_get::<Option<&str>, _>("min_severity")?
            .map(|it| from_json(&format!("\"{it}\"")))
            .transpose()?,
        paused: row.try_get("paused")?,
        next_poll_at: row.try_get("next_poll_at")?,
        last_poll_at: row.try_get("last_poll_at")?,
        last_error: row.try_get("last_error")?,
        failures: row.try_get("failures")?,
    })
}

pub(super) async fn watches_of(connection: &mut SqliteConnection, package: &PackageId) -> Result<Vec<Watch>> {
    let query = sqlx::query("SELECT * FROM watches WHERE ecosystem = $1 AND name = $2 ORDER BY id");
    query
        .bind(package.ecosystem.as_str())
        .bind(&package.name)
        .fetch_all(connection)
        .await?
        .into_iter()
        .map(watch_of)
        .collect()
}

async fn insert(connection: &mut SqliteConnection, watch: &Watch) -> Result<i64> {
    let (ecosystem, name) = (watch.package.ecosystem.as_str(), &watch.package.name);
    let package = sqlx::query("INSERT INTO watched_packages (ecosystem, name) VALUES ($1, $2) ON CONFLICT DO NOTHING");
    package.bind(ecosystem).bind(name).execute(&mut *connection).await?;
    let query = sqlx::query_scalar(
        "INSERT INTO watches (ecosystem, name, schedule, notify, min_severity, paused, next_poll_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING id",
    );
    let query = query.bind(ecosystem).bind(name).bind(&watch.schedule).bind(to_json(&watch.notify)?);
    Ok(query
        .bind(watch.min_severity.map(|it| it.to_string()))
        .bind(watch.paused)
        .bind(watch.next_poll_at)
        .fetch_one(connection)
        .await?)
}

fn unknown(id: i64) -> Error {
    Error::not_found(format!("there is no watch {id}"))
}

impl Store {
    /// Gives the watch and whether it is new. One just like it is not added again.
    pub async fn add_watch(&self, watch: Watch) -> Result<(Watch, bool)> {
        let mut transaction = self.begin().await?;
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
        let (secrets, mut transaction) = (model.change(settings)?, self.begin().await?);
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
        let mut transaction = self.begin().await?;
        let row = sqlx::query("SELECT * FROM watches WHERE id = $1").bind(id).fetch_optional(&mut *transaction).await?;
        let mut watch = watch_of(row.ok_or_else(|| unknown(id))?)?;
        let generated_secrets = change(&mut watch)?;
        let query = sqlx::query(
            "UPDATE watches SET schedule = $2, notify = $3, min_severity = $4, paused = $5, next_poll_at = $6 WHERE id = $1",
        );
        let query = query
            .bind(id)
            .bind(&watch.schedule)
            .bind(to_json(&watch.notify)?)
            .bind(watch.min_severity.map(|it| it.to_string()));
        query.bind(watch.paused).bind(watch.next_poll_at).execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(ShownWatch { generated_secrets, ..watch.shown() })
    }

    /// Its events stay.
    pub async fn remove_watch(&self, id: i64) -> Result<()> {
        let mut transaction = self.begin().await?;
        let row = sqlx::query("DELETE FROM watches WHERE id = $1 RETURNING *")
            .bind(id)
            .fetch_optional(&mut *transaction)
            .await?;
        let package = watch_of(row.ok_or_else(|| unknown(id))?)?.package;
        if watches_of(&mut transaction, &package).await?.is_empty() {
            let query = sqlx::query("DELETE FROM watched_packages WHERE ecosystem = $1 AND name = $2");
            query.bind(package.ecosystem.as_str()).bind(&package.name).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    pub async fn watch(&self, id: i64) -> Result<Option<Watch>> {
        sqlx::query("SELECT * FROM watches WHERE id = $1")
            .bind(id)
            .fetch_optional(&self.database)
            .await?
            .map(watch_of)
            .transpose()
    }

    pub async fn watches(&self) -> Result<Vec<Watch>> {
        sqlx::query("SELECT * FROM watches ORDER BY id")
            .fetch_all(&self.database)
            .await?
            .into_iter()
            .map(watch_of)
            .collect()
    }

    /// The watches whose names hold `text`, those whose last poll failed first.
    pub async fn find_watches(&self, text: &str, offset: i64, limit: i64) -> Result<Vec<Watch>> {
        let query = sqlx::query(
            "SELECT * FROM watches WHERE instr(name, $1) > 0 ORDER BY last_error IS NULL, name, id LIMIT $2 OFFSET $3",
        );
        query.bind(text).bind(limit).bind(offset).fetch_all(&self.database).await?.into_iter().map(watch_of).collect()
    }

    /// Takes the watches that are due, and makes them due again at `until` in case nobody reports back.
    pub async fn claim_due_watches(&self, most: usize, until: i64) -> Result<Vec<Watch>> {
        let query = sqlx::query(
            "UPDATE watches SET next_poll_at = $1 WHERE id IN
             (SELECT id FROM watches WHERE paused = FALSE AND next_poll_at <= $2 ORDER BY next_poll_at LIMIT $3) RETURNING *",
        );
        query
            .bind(until)
            .bind(clock::now())
            .bind(most as i64)
            .fetch_all(&self.database)
            .await?
            .into_iter()
            .map(watch_of)
            .collect()
    }

    pub async fn put_off_poll(&self, id: i64, until: i64) -> Result<()> {
        sqlx::query("UPDATE watches SET next_poll_at = $2 WHERE id = $1")
            .bind(id)
            .bind(until)
            .execute(&self.database)
            .await?;
        Ok(())
    }

    /// A poll serves every watch of its package, but only moves its own watch's next one.
    pub async fn record_poll(&self, watch: &Watch, next_at: i64, failures: u32, error: Option<String>) -> Result<()> {
        let query = sqlx::query(
            "UPDATE watches SET last_poll_at = $1, last_error = $2, failures = $3,
             next_poll_at = CASE WHEN id = $4 AND schedule = $5 THEN $6 ELSE next_poll_at END WHERE ecosystem = $7 AND name = $8",
        );
        let query =
            query.bind(clock::now()).bind(error).bind(failures).bind(watch.id).bind(&watch.schedule).bind(next_at);
        query.bind(watch.package.ecosystem.as_str()).bind(&watch.package.name).execute(&self.database).await?;
        Ok(())
    }

    /// `None` if the package is no longer watched.
    pub async fn seen(&self, package: &PackageId) -> Result<Option<Seen>> {
        let query =
            sqlx::query_as("SELECT registry, etag, revision FROM watched_packages WHERE ecosystem = $1 AND name = $2");
        Ok(query.bind(package.ecosystem.as_str()).bind(&package.name).fetch_optional(&self.database).await?)
    }

    pub async fn known(&self, package: &PackageId) -> Result<Option<Known>> {
        let query = sqlx::query_scalar("SELECT known FROM watched_packages WHERE ecosystem = $1 AND name = $2");
        let known: Option<Option<String>> =
            query.bind(package.ecosystem.as_str()).bind(&package.name).fetch_optional(&self.database).await?;
        known.flatten().as_deref().map(from_json).transpose()
    }

    /// Commits what is now known and the job for what changed together, or neither if another poll got there first.
    pub async fn record_observations(
        &self,
        package: &PackageId,
        seen: &Seen,
        known: &Known,
        job: Option<&impl Job>,
    ) -> Result<()> {
        let query = sqlx::query(
            "UPDATE watched_packages SET known = $1, registry = $2, etag = $3, revision = revision + 1
             WHERE ecosystem = $4 AND name = $5 AND revision = $6",
        );
        let query = query
            .bind(to_json(known)?)
            .bind(&seen.registry)
            .bind(&seen.etag)
            .bind(package.ecosystem.as_str())
            .bind(&package.name);
        let mut transaction = self.begin().await?;
        let is_first = query.bind(seen.revision).execute(&mut *transaction).await?.rows_affected() == 1;
        if let Some(job) = job.filter(|_| is_first) {
            jobs::push(&mut transaction, job, Duration::ZERO).await?;
        }
        Ok(transaction.commit().await?)
    }
}
