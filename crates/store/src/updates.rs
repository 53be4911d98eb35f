//! Updates, their reports and their ticks.
//!
//! An update's review is a job. Nodes on one database may have different registries, so each has a queue of its own for
//! the updates that it was asked for. Another node takes them over only when that one has gone quiet.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use shipdiff_base::{
    blocking::off_thread,
    clock,
    error::{Error, ErrorKind, Result},
};
use shipdiff_domain::update::{StoredUpdate, UpdateProgress, UpdateRequest, UpdateStatus};

use crate::{
    database::Transaction,
    handle::Store,
    jobs::{self, Job},
    json::{from_json, to_json},
    query::{Row, sql},
};

/// The job that reviews a stored update.
#[derive(Serialize, Deserialize)]
pub struct ReviewUpdate {
    pub id: String,
}

impl Job for ReviewUpdate {
    const QUEUE: &str = "review";

    fn key(&self) -> String {
        self.id.clone()
    }
}

/// The reviews that one node is to do.
pub struct ReviewQueue {
    is_public: bool,
    node: String,
}

impl ReviewQueue {
    pub fn of_new_node(is_public: bool) -> Self {
        Self { is_public, node: format!("{:016x}", fastrand::u64(..)) }
    }

    pub(super) fn of_no_node(is_public: bool) -> Self {
        Self { is_public, node: "none".into() }
    }

    pub fn name(&self) -> String {
        format!("{}{}", self.family(), self.node)
    }

    /// What the queues of one kind of service start with. A public one lacks the credentials that other updates may need,
    /// and a private one must not put what it reads with them into a public report.
    fn family(&self) -> String {
        let kind = if self.is_public { "public" } else { "private" };
        format!("{}-{kind}-", ReviewUpdate::QUEUE)
    }

    pub(super) async fn push(&self, transaction: &mut Transaction, id: &str) -> Result<()> {
        jobs::push_to(transaction, &self.name(), &ReviewUpdate { id: id.to_owned() }, Duration::ZERO).await
    }
}

pub struct NewUpdate<'a> {
    pub id: &'a str,
    pub keep_for: Duration,
    pub total: usize,
    pub warnings: &'a [String],
    pub request: &'a UpdateRequest,
}

#[derive(Clone, Copy)]
pub struct UpdateLimits {
    pub unfinished: i64,
    pub stored: i64,
}

pub struct Finished {
    /// As JSON.
    pub report: String,
    /// If so, the lockfiles are kept.
    pub is_worth_retrying: bool,
}

/// An update whose report is still JSON, since that may be large.
pub struct UpdateRow {
    pub update: StoredUpdate,
    pub report: Option<String>,
}

impl UpdateRow {
    pub fn parse(self) -> Result<StoredUpdate> {
        Ok(StoredUpdate { report: self.report.as_deref().map(from_json).transpose()?, ..self.update })
    }
}

fn update_of(row: &Row) -> Result<UpdateRow> {
    let (report, error): (Option<String>, Option<String>) = (row.get("report")?, row.get("error")?);
    let status = match (&report, &error) {
        (Some(_), _) => UpdateStatus::Done,
        (None, Some(_)) => UpdateStatus::Failed,
        (None, None) => UpdateStatus::Reviewing,
    };
    let update = StoredUpdate {
        id: row.text("id")?,
        status,
        progress: UpdateProgress { done: row.get("reviewed")?, total: row.get("total")? },
        created_at: clock::rfc3339(row.get("created_at")?),
        expires_at: clock::rfc3339(row.get("expires_at")?),
        warnings: from_json(&row.text("warnings")?)?,
        error,
        report: None,
        ticked: Default::default(),
        policy: from_json(&row.text("policy")?)?,
    };
    Ok(UpdateRow { update, report })
}

impl Store {
    /// Commits it together with the job for its review.
    pub async fn add_update(&self, update: NewUpdate<'_>, queue: &ReviewQueue, limits: UpdateLimits) -> Result<()> {
        let (request, policy) = (to_json(update.request)?, to_json(&update.request.policy.as_deref().unwrap_or(""))?);
        let mut transaction = self.database.begin().await?;
        let counts =
            sql("SELECT count(*) AS stored, count(*) FILTER (WHERE report IS NULL AND error IS NULL) AS unfinished
            FROM updates WHERE expires_at > $1 AND is_public = $2");
        let read = |row: &Row| Ok(UpdateLimits { unfinished: row.get("unfinished")?, stored: row.get("stored")? });
        let counts = counts.bind(clock::now()).bind(queue.is_public).one(&mut transaction, read).await?;
        if counts.unfinished >= limits.unfinished {
            let message = format!("the service is busy: {} updates are being reviewed", counts.unfinished);
            return Err(Error::new(ErrorKind::QueueFull, message).with_hint("try again shortly"));
        }
        if counts.stored >= limits.stored {
            let message = format!("the service holds {} updates, which is its limit", counts.stored);
            return Err(Error::new(ErrorKind::QueueFull, message).raised_by("max-updates"));
        }
        sql("INSERT INTO updates (id, is_public, created_at, expires_at, total, warnings, policy, request)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8)")
        .bind(update.id)
        .bind(queue.is_public)
        .bind(clock::now())
        .bind(clock::after(update.keep_for))
        .bind(update.total as i64)
        .bind(to_json(&update.warnings)?)
        .bind(policy)
        .bind(request)
        .run(&mut transaction)
        .await?;
        queue.push(&mut transaction, update.id).await?;
        transaction.commit().await
    }

    /// A public service sees only what a public service made: the others may quote private packages.
    pub async fn update(&self, id: &str, is_public: bool) -> Result<Option<UpdateRow>> {
        let query = sql("SELECT id, created_at, expires_at, reviewed, total, error, warnings, policy, report
            FROM updates WHERE id = $1 AND expires_at > $2 AND (is_public OR NOT $3)");
        let found = query.bind(id).bind(clock::now()).bind(is_public).optional(&self.database, update_of).await?;
        let Some(mut found) = found else { return Ok(None) };
        let ticks = sql("SELECT package FROM update_ticks WHERE update_id = $1").bind(id);
        let ticks: Vec<i64> = ticks.all(&self.database, |row| row.get("package")).await?;
        found.update.ticked = ticks.into_iter().filter_map(|package| package.try_into().ok()).collect();
        Ok(Some(found))
    }

    /// `None` if its review has ended, and left nothing to try again.
    pub async fn update_request(&self, id: &str) -> Result<Option<UpdateRequest>> {
        let query = sql("SELECT request FROM updates WHERE id = $1 AND request IS NOT NULL").bind(id);
        let Some(json) = query.optional(&self.database, |row| row.text("request")).await? else { return Ok(None) };
        off_thread(move || from_json(&json)).await?.map(Some)
    }

    /// Progress never goes back, even if the review starts again.
    pub async fn record_progress(&self, id: &str, reviewed: i64) -> Result<()> {
        let mut transaction = self.database.begin().await?;
        let query = sql(
            "UPDATE updates SET reviewed = $1 WHERE id = $2 AND reviewed < $1 AND report IS NULL AND error IS NULL",
        );
        query.bind(reviewed).bind(id).run(&mut transaction).await?;
        transaction.commit().await
    }

    /// Moves into `queue` the reviews that nodes of its kind have left, or that came with a backup.
    pub async fn take_over_reviews(&self, queue: &ReviewQueue) -> Result<()> {
        self.take_over_jobs(&queue.family(), &queue.name()).await
    }

    /// Stores the report, or why there is none. The first outcome stands, since ticks refer to its order.
    pub async fn finish_update(&self, id: &str, outcome: Result<Finished>) -> Result<()> {
        let (report, error, keeps_request) = match outcome {
            Ok(Finished { report, is_worth_retrying }) => (Some(report), None, is_worth_retrying),
            Err(error) => (None, Some(error.to_string()), true),
        };
        let mut transaction = self.database.begin().await?;
        let query = sql("UPDATE updates SET report = $1, error = $2, request = CASE WHEN $3 THEN request END,
            reviewed = CASE WHEN $4 THEN total ELSE reviewed END WHERE id = $5 AND report IS NULL AND error IS NULL");
        let is_done = report.is_some();
        query.bind(report).bind(error).bind(keeps_request).bind(is_done).bind(id).run(&mut transaction).await?;
        transaction.commit().await
    }

    pub async fn set_ticks(&self, id: &str, packages: &[usize], is_ticked: bool) -> Result<()> {
        let statement = match is_ticked {
            true => "INSERT INTO update_ticks SELECT id, $2 FROM updates WHERE id = $1 ON CONFLICT DO NOTHING",
            false => "DELETE FROM update_ticks WHERE update_id = $1 AND package = $2",
        };
        let mut transaction = self.database.begin().await?;
        for package in packages {
            sql(statement).bind(id).bind(*package as i64).run(&mut transaction).await?;
        }
        transaction.commit().await
    }

    pub async fn forget_expired_updates(&self) -> Result<()> {
        let statement = "DELETE FROM updates WHERE id IN (SELECT id FROM updates WHERE expires_at <= $1 LIMIT 16)";
        self.delete_in_batches(statement, clock::now()).await
    }
}
