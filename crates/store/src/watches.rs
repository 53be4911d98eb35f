//! Watches, and what is known of the packages that they watch.

use std::{collections::BTreeSet, time::Duration};

use shipdiff_archive::Ecosystem;
use shipdiff_base::{
    clock,
    error::{Error, Result},
};
use shipdiff_domain::{
    known::{Known, Observation},
    watch::{BulkAction, ShownWatch, Watch, WatchChanges},
};
use shipdiff_registry::PackageId;
use sqlx::AssertSqlSafe;

use crate::{
    attachments::{self, Attachment},
    database::Transaction,
    deliveries, feeds,
    handle::Store,
    hints,
    jobs::{self, Job},
    json::{from_json, to_json},
    pending_reviews,
    query::{Query, Row, sql},
    watch_rows::{LIVE, covering, find_live, live_watches},
};

/// A condition on `watches`, whose `$1` is a `search_text`.
const MATCHES: &str =
    "($1 = '' OR length(replace(replace(replace(lower(name), '_', '-'), '.', '-'), $1, '')) < length(name))";

/// How a package's listing was last seen.
pub struct Seen {
    pub registry: Option<String>,
    pub etag: Option<String>,
    pub revision: i64,
}

#[derive(Default, serde::Serialize, utoipa::ToSchema)]
pub struct Imported {
    /// How many the file names.
    pub packages: usize,
    /// How many of those were not watched yet.
    pub added: usize,
    /// How many were watched already, and gained a receiver.
    pub attached: usize,
    /// How many of the `attached` stay paused.
    pub still_paused: usize,
    /// How many of the `attached` keep a `min_severity` other than the request's.
    pub other_threshold: usize,
    /// How many of the `attached` keep a `schedule` other than the request's.
    pub other_schedule: usize,
    /// The names of the receivers that they were given.
    pub receivers: Vec<String>,
    /// Those of them that are disabled, so that their alerts are held.
    pub disabled_receivers: Vec<String>,
    /// With `check`: those that their registry does not have, and that were left out, each as `ecosystem:name`.
    pub unknown: Vec<String>,
    /// With `check`: how many were added without an answer from their registry.
    pub unchecked: usize,
    /// Shown only here.
    pub generated_secrets: Vec<String>,
}

/// Binds `schedule`, `min_severity`, `paused`, `next_poll_at` and `source`.
fn with_settings(query: Query, watch: &Watch) -> Query {
    let query = query.bind(&watch.schedule).bind(watch.min_severity.map(|severity| severity.to_string()));
    query.bind(watch.paused).bind(watch.next_poll_at).bind(watch.source)
}

/// Letter case does not count, and nor does which of `-`, `_` and `.` parts a name.
fn search_text(text: &str) -> String {
    text.trim().to_lowercase().replace(['_', '.'], "-")
}

async fn watches_of(transaction: &mut Transaction, package: &PackageId) -> Result<Vec<Watch>> {
    live_watches("AND ecosystem = $1 AND name = $2 ORDER BY id").package(package).watches(transaction).await
}

/// A package's first watch sets a new baseline, whatever a removed one had seen. One that a feed has brought goes on
/// from what is known, or a release that is just then appearing would be lost or told twice.
async fn start_afresh(transaction: &mut Transaction, package: &PackageId) -> Result<()> {
    if package.name.contains('*') {
        return Ok(());
    }
    let is_under_pattern = covering(&mut *transaction, package).await?.iter().any(|watch| watch.pattern.is_some());
    if is_under_pattern || hints::is_hinted(&mut *transaction, package).await? {
        return ensure_package(transaction, package).await;
    }
    let query = sql("INSERT INTO watched_packages (ecosystem, name) VALUES ($1, $2) ON CONFLICT (ecosystem, name)
        DO UPDATE SET known = NULL, registry = NULL, etag = NULL, revision = watched_packages.revision + 1");
    query.package(package).run(transaction).await.map(drop)
}

pub(super) async fn ensure_package(transaction: &mut Transaction, package: &PackageId) -> Result<()> {
    let query = sql("INSERT INTO watched_packages (ecosystem, name) VALUES ($1, $2) ON CONFLICT DO NOTHING");
    query.package(package).run(transaction).await.map(drop)
}

pub(super) async fn save_settings(transaction: &mut Transaction, watch: &Watch) -> Result<()> {
    let query = sql("UPDATE watches SET schedule = $2, min_severity = $3, paused = $4, next_poll_at = $5, source = $6
        WHERE id = $1");
    with_settings(query.bind(watch.id), watch).run(transaction).await.map(drop)
}

/// Adds it without receivers.
async fn insert(transaction: &mut Transaction, watch: &Watch) -> Result<i64> {
    if watch.pattern.is_some() {
        feeds::wake(transaction).await?;
    }
    let query = sql("INSERT INTO watches (ecosystem, name, schedule, min_severity, paused, next_poll_at, source, is_pattern, began_at)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING id");
    let query = with_settings(query.package(&watch.package), watch).bind(watch.pattern.is_some()).bind(watch.began_at);
    query.one(transaction, |row| row.get("id")).await
}

fn unknown(id: i64) -> Error {
    Error::not_found(format!("there is no watch {id}"))
}

impl Store {
    /// Gives the watch and whether it is new. One just like it is not added again.
    pub async fn add_watch(&self, package: PackageId, settings: &WatchChanges) -> Result<(ShownWatch, bool)> {
        let mut watch = Watch::new(package);
        watch.change(settings)?;
        let mut transaction = self.database.begin().await?;
        let others = watches_of(&mut transaction, &watch.package).await?;
        let resolved = attachments::resolve(&mut transaction, settings, &[]).await?;
        watch.notify = resolved.attachments.iter().map(|attachment| attachment.receiver.clone()).collect();
        if let Some(twin) = others.iter().find(|other| other.is_like(&watch)) {
            return Ok((twin.shown(), false));
        }
        if others.is_empty() {
            start_afresh(&mut transaction, &watch.package).await?;
        }
        watch.id = insert(&mut transaction, &watch).await?;
        for attachment in &resolved.attachments {
            attachments::attach(&mut transaction, watch.id, attachment).await?;
        }
        watch.notify = attachments::receivers_within_limit(&mut transaction, watch.id).await?;
        transaction.commit().await?;
        Ok((ShownWatch { generated_secrets: resolved.generated_secrets, ..watch.shown() }, true))
    }

    /// Adds a watch with these settings for each package that has none. The others only gain the receivers.
    pub async fn import_watches(&self, packages: BTreeSet<PackageId>, settings: &WatchChanges) -> Result<Imported> {
        let mut imported = Imported { packages: packages.len(), ..Imported::default() };
        let Some(mut model) = packages.first().cloned().map(Watch::new) else { return Ok(imported) };
        model.change(settings)?;
        let mut transaction = self.database.begin().await?;
        let resolved = attachments::resolve(&mut transaction, settings, &[]).await?;
        for package in packages {
            let watches = watches_of(&mut transaction, &package).await?;
            let mut lacking: Vec<_> = resolved.attachments.iter().collect();
            for receiver in watches.iter().flat_map(|watch| &watch.notify) {
                lacking.retain(|attachment| attachment.receiver.id != receiver.id);
            }
            let id = match watches.iter().min_by_key(|watch| (watch.paused, watch.min_severity != model.min_severity)) {
                Some(_) if lacking.is_empty() => continue,
                Some(watch) => {
                    imported.attached += 1;
                    imported.still_paused += usize::from(watch.paused && !model.paused);
                    imported.other_threshold += usize::from(watch.min_severity != model.min_severity);
                    imported.other_schedule +=
                        usize::from(settings.schedule.is_some() && watch.schedule != model.schedule);
                    watch.id
                }
                None => {
                    imported.added += 1;
                    start_afresh(&mut transaction, &package).await?;
                    let mut watch = Watch::new(package);
                    watch.change(settings)?;
                    insert(&mut transaction, &watch).await?
                }
            };
            for attachment in &lacking {
                attachments::attach(&mut transaction, id, attachment).await?;
            }
            if !lacking.is_empty() {
                attachments::receivers_within_limit(&mut transaction, id).await?;
            }
            for attachment in &lacking {
                deliveries::restart_attached(&mut transaction, id, &attachment.receiver.id).await?;
            }
        }
        if imported.added + imported.attached > 0 {
            transaction.commit().await?;
            for Attachment { receiver, .. } in resolved.attachments {
                imported.disabled_receivers.extend(receiver.disabled.then(|| receiver.name.clone()));
                imported.receivers.push(receiver.name);
            }
            imported.generated_secrets = resolved.generated_secrets;
        }
        Ok(imported)
    }

    pub async fn change_watch(&self, id: i64, changes: &WatchChanges) -> Result<ShownWatch> {
        let (_, generated_secrets) = self.edit_watches(&[id], changes).await?;
        Ok(ShownWatch { generated_secrets, ..self.watch(id).await?.ok_or_else(|| unknown(id))?.shown() })
    }

    /// Its events stay.
    pub async fn remove_watch(&self, id: i64) -> Result<()> {
        let outcome = self.change_watches(&[id], BulkAction::Remove, None).await?;
        if outcome.missing.is_empty() { Ok(()) } else { Err(unknown(id)) }
    }

    pub async fn watch(&self, id: i64) -> Result<Option<Watch>> {
        find_live(&self.database, id).await
    }

    /// Whether any watch of the package asks for that. All its watches share its events.
    pub async fn is_compared_with_source(&self, package: &PackageId) -> Result<bool> {
        let query = live_watches("AND ecosystem = $1 AND (name = $2 OR is_pattern) AND source");
        Ok(query.package(package).watches(&self.database).await?.iter().any(|watch| watch.covers(package)))
    }

    /// Those of a package, by its name or by a pattern. A removed one that can still be brought back is there, as paused.
    pub async fn watches_covering(&self, package: &PackageId) -> Result<Vec<Watch>> {
        covering(&self.database, package).await
    }

    /// In the same way, those of a whole ecosystem, or only those that are spelled as `name`.
    pub async fn watches_in(&self, ecosystem: Ecosystem, name: Option<&str>) -> Result<Vec<Watch>> {
        let query = match name {
            Some(name) => {
                sql("SELECT * FROM watches WHERE ecosystem = $1 AND name = $2").bind(ecosystem.as_str()).bind(name)
            }
            None => sql("SELECT * FROM watches WHERE ecosystem = $1").bind(ecosystem.as_str()),
        };
        query.watches(&self.database).await
    }

    pub async fn patterns(&self) -> Result<Vec<Watch>> {
        live_watches("AND is_pattern = TRUE").watches(&self.database).await
    }

    /// How many packages' last polls got no answer from their registry.
    pub async fn count_failing_watches(&self) -> Result<i64> {
        let query = sql("SELECT count(*) AS found FROM watches WHERE failures > 0 AND NOT paused AND NOT is_pattern");
        query.one(&self.database, |row| row.get("found")).await
    }

    /// The watches whose names hold `text`, the oldest first.
    pub async fn watches(&self, text: &str) -> Result<Vec<Watch>> {
        live_watches(&format!("AND {MATCHES} ORDER BY id")).bind(search_text(text)).watches(&self.database).await
    }

    /// The same of the removed ones that can still be brought back.
    pub async fn removed_watches(&self, text: &str) -> Result<Vec<Watch>> {
        let query = sql(AssertSqlSafe(format!("SELECT * FROM watches WHERE NOT ({LIVE}) AND {MATCHES} ORDER BY id")));
        query.bind(search_text(text)).watches(&self.database).await
    }

    /// A page of the watches whose names hold `text`, those whose last poll failed first.
    pub async fn find_watches(&self, text: &str, offset: i64, limit: i64) -> Result<Vec<Watch>> {
        let query =
            live_watches(&format!("AND {MATCHES} ORDER BY last_error IS NULL, lower(name), id LIMIT $2 OFFSET $3"));
        query.bind(search_text(text)).bind(limit).bind(offset.max(0)).watches(&self.database).await
    }

    pub async fn count_watches(&self, text: &str) -> Result<i64> {
        let query = sql(AssertSqlSafe(format!("SELECT count(*) AS found FROM watches WHERE {LIVE} AND {MATCHES}")));
        query.bind(search_text(text)).one(&self.database, |row| row.get("found")).await
    }

    /// The oldest watch that sends to a receiver.
    pub async fn first_watch_with(&self, receiver_id: &str) -> Result<Option<Watch>> {
        let query =
            live_watches("AND id IN (SELECT watch_id FROM watch_receivers WHERE receiver_id = $1) ORDER BY id LIMIT 1");
        Ok(query.bind(receiver_id).watches(&self.database).await?.pop())
    }

    /// Takes the watches that are due, and makes them due again at `until` in case nobody reports back.
    pub async fn claim_due_watches(&self, most: usize, until: i64) -> Result<Vec<Watch>> {
        let leaving_other_nodes_theirs = self.database.dialect().skip_locked();
        let query = sql(AssertSqlSafe(format!(
            "WITH due AS MATERIALIZED (
                 SELECT id FROM watches WHERE paused = FALSE AND next_poll_at <= $2 AND NOT is_pattern ORDER BY next_poll_at LIMIT $3 {leaving_other_nodes_theirs}
             ) UPDATE watches SET next_poll_at = $1 WHERE id IN (SELECT id FROM due) RETURNING *"
        )));
        query.bind(until).bind(clock::now()).bind(most as i64).watches(&self.database).await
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
        observations: &[Observation],
        job: &impl Job,
    ) -> Result<()> {
        let query = sql("UPDATE watched_packages SET known = $1, registry = $2, etag = $3, revision = revision + 1
             WHERE ecosystem = $4 AND name = $5 AND revision = $6");
        let query = query.bind(to_json(known)?).bind(seen.registry.clone()).bind(seen.etag.clone()).package(package);
        let mut transaction = self.database.begin().await?;
        let is_first = query.bind(seen.revision).run(&mut transaction).await? == 1;
        if is_first && !observations.is_empty() {
            pending_reviews::add(&mut transaction, observations).await?;
            jobs::push(&mut transaction, job, Duration::ZERO).await?;
        }
        transaction.commit().await
    }
}
