//! The packages that a feed has named, and when each is to be polled.

use std::time::Duration;

use shipdiff_base::{clock, error::Result};
use shipdiff_registry::PackageId;
use sqlx::AssertSqlSafe;

use crate::{
    database::Transaction,
    handle::Store,
    query::{On, Row, sql},
    watches::ensure_package,
};

/// A watch of the very name is polled at once. Its hint is only for the second look, in case that was too early.
const AFTER_OWN_WATCH: Duration = Duration::from_secs(5);

pub struct NewHint {
    pub package: PackageId,
    pub is_named: bool,
    pub resembles: Option<String>,
}

pub struct Hint {
    pub package: PackageId,
    pub hinted_at: i64,
}

/// What is to become of a hint after a poll.
pub enum NextPoll {
    At(i64),
    /// With why this one failed.
    RetryAt(i64, String),
    /// It has not been made, since its registry has asked for a pause.
    PutOffUntil(i64),
    OnResume,
    Never,
}

pub(super) async fn add(transaction: &mut Transaction, hint: &NewHint) -> Result<()> {
    let now = clock::now();
    ensure_package(transaction, &hint.package).await?;
    if hint.is_named {
        let hurry =
            sql("UPDATE watches SET next_poll_at = $3 WHERE ecosystem = $1 AND name = $2 AND next_poll_at > $3");
        hurry.package(&hint.package).bind(now).run(&mut *transaction).await?;
    }
    // A package that is named again and again keeps its place in the line.
    let query = sql("INSERT INTO hints (ecosystem, name, resembles, hinted_at, waiting_since, poll_at) VALUES ($1, $2, $3, $4, $4, $5)
        ON CONFLICT (ecosystem, name) DO UPDATE SET resembles = $3, hinted_at = $4,
            waiting_since = coalesce(hints.waiting_since, $4), poll_at = CASE WHEN hints.poll_at < $5 THEN hints.poll_at ELSE $5 END");
    let poll_at = if hint.is_named { clock::after(AFTER_OWN_WATCH) } else { now };
    query.package(&hint.package).bind(hint.resembles.clone()).bind(now).bind(poll_at).run(transaction).await.map(drop)
}

pub(super) async fn is_hinted(on: impl Into<On<'_>>, package: &PackageId) -> Result<bool> {
    sql("SELECT 1 FROM hints WHERE ecosystem = $1 AND name = $2").package(package).exists(on).await
}

fn hint_of(row: &Row) -> Result<Hint> {
    Ok(Hint { package: row.package()?, hinted_at: row.get("hinted_at")? })
}

impl Store {
    /// Takes those that are due, and makes them due again at `until` in case nobody reports back.
    pub async fn claim_due_hints(&self, most: usize, until: i64) -> Result<Vec<Hint>> {
        let leaving_other_nodes_theirs = self.database.dialect().skip_locked();
        let query = sql(AssertSqlSafe(format!(
            "WITH due AS MATERIALIZED (
                SELECT ecosystem, name FROM hints WHERE poll_at <= $2 ORDER BY poll_at LIMIT $3 {leaving_other_nodes_theirs}
            ) UPDATE hints SET poll_at = $1 WHERE (ecosystem, name) IN (SELECT ecosystem, name FROM due) RETURNING *"
        )));
        query.bind(until).bind(clock::now()).bind(most as i64).all(&self.database, hint_of).await
    }

    /// Whether they are due or not.
    pub async fn hints(&self) -> Result<Vec<Hint>> {
        sql("SELECT * FROM hints WHERE poll_at IS NOT NULL ORDER BY poll_at").all(&self.database, hint_of).await
    }

    pub async fn is_hinted(&self, package: &PackageId) -> Result<bool> {
        is_hinted(&self.database, package).await
    }

    /// The watched name that the package's was one slip away from when its feed last named it.
    pub async fn resembled_name(&self, package: &PackageId) -> Result<Option<String>> {
        let query = sql("SELECT resembles FROM hints WHERE ecosystem = $1 AND name = $2 AND resembles IS NOT NULL");
        query.package(package).optional(&self.database, |row| row.text("resembles")).await
    }

    /// Does nothing if the feed has named the package again since it was claimed, so that it stays due.
    pub async fn settle_hint(&self, hint: &Hint, next: NextPoll) -> Result<()> {
        let (change, poll_at, error) = match next {
            NextPoll::At(time) => {
                ("UPDATE hints SET poll_at = $4, last_error = $5, waiting_since = NULL", Some(time), None)
            }
            NextPoll::RetryAt(time, error) => {
                ("UPDATE hints SET poll_at = $4, last_error = $5", Some(time), Some(error))
            }
            NextPoll::PutOffUntil(time) => ("UPDATE hints SET poll_at = $4", Some(time), None),
            NextPoll::OnResume => ("UPDATE hints SET poll_at = $4, last_error = $5, waiting_since = NULL", None, None),
            NextPoll::Never => ("DELETE FROM hints", None, None),
        };
        let query = sql(AssertSqlSafe(format!("{change} WHERE ecosystem = $1 AND name = $2 AND hinted_at = $3")));
        query.package(&hint.package).bind(hint.hinted_at).bind(poll_at).bind(error).run(&self.database).await.map(drop)
    }
}
