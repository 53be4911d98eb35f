//! Updates, their reports and their ticks.
//!
//! A review is not a job. The node that does it keeps moving `held_until` ahead, and one whose hold has run out is
//! simply due again. So the node that was asked does the work, with the registries that it was given.

use std::time::Duration;

use super::{Store, from_json, query::Row, sql, to_json};
use crate::{
    blocking::off_thread,
    clock,
    domain::{StoredUpdate, UpdateProgress, UpdateRequest, UpdateStatus},
    error::{Error, ErrorKind, Result},
};

/// How long a review stays with a node that has gone quiet.
const HOLD: Duration = Duration::from_secs(8);

pub struct NewUpdate<'a> {
    pub id: &'a str,
    pub is_public: bool,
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

/// A review that its node has left.
pub struct Abandoned {
    pub id: String,
    pub resumptions: i64,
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
    /// The caller holds its review.
    pub async fn add_update(&self, update: NewUpdate<'_>, limits: UpdateLimits) -> Result<()> {
        let (request, policy) = (to_json(update.request)?, to_json(&update.request.policy.as_deref().unwrap_or(""))?);
        let mut transaction = self.database.begin().await?;
        let counts = sql("SELECT count(*) AS stored, count(held_until) AS unfinished FROM updates
            WHERE expires_at > $1 AND is_public = $2");
        let read = |row: &Row| Ok(UpdateLimits { unfinished: row.get("unfinished")?, stored: row.get("stored")? });
        let counts = counts.bind(clock::now()).bind(update.is_public).one(&mut transaction, read).await?;
        if counts.unfinished >= limits.unfinished {
            let message = format!("the service is busy: {} updates are being reviewed", counts.unfinished);
            return Err(Error::new(ErrorKind::QueueFull, message).with_hint("try again shortly"));
        }
        if counts.stored >= limits.stored {
            let message = format!("the service holds {} updates, which is its limit", counts.stored);
            return Err(Error::new(ErrorKind::QueueFull, message).raised_by("max-updates"));
        }
        sql("INSERT INTO updates (id, is_public, created_at, expires_at, held_until, total, warnings, policy, request)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)")
        .bind(update.id)
        .bind(update.is_public)
        .bind(clock::now())
        .bind(clock::after(update.keep_for))
        .bind(clock::after(HOLD))
        .bind(update.total as i64)
        .bind(to_json(&update.warnings)?)
        .bind(policy)
        .bind(request)
        .run(&mut transaction)
        .await?;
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

    /// `None` if its review has ended.
    pub async fn update_request(&self, id: &str) -> Result<Option<UpdateRequest>> {
        let query = sql("SELECT request FROM updates WHERE id = $1 AND request IS NOT NULL").bind(id);
        let Some(json) = query.optional(&self.database, |row| row.text("request")).await? else { return Ok(None) };
        off_thread(move || from_json(&json)).await?.map(Some)
    }

    /// Keeps the review with this node, and says whether it is still wanted. Progress never goes back.
    pub async fn hold_update(&self, id: &str, reviewed: i64) -> Result<bool> {
        let mut transaction = self.database.begin().await?;
        let query =
            sql("UPDATE updates SET held_until = $1, reviewed = CASE WHEN reviewed < $2 THEN $2 ELSE reviewed END
            WHERE id = $3 AND held_until IS NOT NULL");
        let changed = query.bind(clock::after(HOLD)).bind(reviewed).bind(id).run(&mut transaction).await?;
        transaction.commit().await.map(|()| changed == 1)
    }

    /// The caller then holds them.
    pub async fn claim_abandoned_updates(&self, is_public: bool) -> Result<Vec<Abandoned>> {
        let any = sql("SELECT 1 FROM updates WHERE held_until < $1 AND is_public = $2 LIMIT 1");
        if !any.bind(clock::now()).bind(is_public).exists(&self.database).await? {
            return Ok(Vec::new());
        }
        let mut transaction = self.database.begin().await?;
        let query = sql("UPDATE updates SET held_until = $1, resumptions = resumptions + 1
            WHERE held_until < $2 AND is_public = $3 RETURNING id, resumptions");
        let read = |row: &Row| Ok(Abandoned { id: row.text("id")?, resumptions: row.get("resumptions")? });
        let query = query.bind(clock::after(HOLD)).bind(clock::now()).bind(is_public);
        let claimed = query.all(&mut transaction, read).await?;
        transaction.commit().await.map(|()| claimed)
    }

    /// Stores the report's JSON, or why there is none. The first outcome stands, since ticks refer to its order.
    pub async fn finish_update(&self, id: &str, outcome: Result<String>) -> Result<()> {
        let error = outcome.as_ref().err().map(Error::to_string);
        let mut transaction = self.database.begin().await?;
        let query = sql("UPDATE updates SET report = $1, error = $2, request = NULL, held_until = NULL,
            reviewed = CASE WHEN $3 THEN total ELSE reviewed END WHERE id = $4 AND held_until IS NOT NULL");
        let is_done = outcome.is_ok();
        query.bind(outcome.ok()).bind(error).bind(is_done).bind(id).run(&mut transaction).await?;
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
