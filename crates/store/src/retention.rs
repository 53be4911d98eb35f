//! Removes old events and deliveries. A delivery that is still pending keeps itself and its event.

use std::time::Duration;

use shipdiff_base::{clock, error::Result};
use sqlx::AssertSqlSafe;

use crate::{database::Dialect, handle::Store, query::sql};

fn cutoff(age: Duration) -> i64 {
    clock::now().saturating_sub(age.as_millis().try_into().unwrap_or(i64::MAX)).max(0)
}

impl Store {
    /// Repeats a statement until it removes nothing, so that no transaction holds up the other writers for long.
    pub(super) async fn delete_in_batches(&self, statement: &'static str, time: i64) -> Result<()> {
        loop {
            let mut transaction = self.database.begin().await?;
            let removed = sql(statement).bind(time).run(&mut transaction).await?;
            transaction.commit().await?;
            if removed == 0 {
                return Ok(());
            }
        }
    }

    /// The age counts from the last attempt.
    pub async fn forget_deliveries(&self, age: Duration) -> Result<()> {
        let statement = "DELETE FROM deliveries WHERE id IN
            (SELECT id FROM deliveries WHERE changed_at < $1 AND status <> 'pending' LIMIT 500)";
        self.delete_in_batches(statement, cutoff(age)).await
    }

    /// Those of 0.1.0 have no `stored_at`, and go only `with_undated`, by the time in their JSON.
    pub async fn forget_events(&self, age: Duration, with_undated: bool) -> Result<()> {
        let find = match self.database.dialect() {
            Dialect::Sqlite => "instr",
            Dialect::Postgres => "strpos",
        };
        let statement = format!(
            r#"SELECT id FROM events
            WHERE (stored_at < $1 OR ($2 AND stored_at IS NULL AND substr(event, {find}(event, '"timestamp":"') + 13, 20) < $3))
            AND NOT EXISTS (SELECT 1 FROM deliveries WHERE event_id = events.id AND status = 'pending') LIMIT 200"#
        );
        let cutoff = cutoff(age);
        loop {
            let mut transaction = self.database.begin().await?;
            let query = sql(AssertSqlSafe(statement.clone())).bind(cutoff).bind(with_undated);
            let old: Vec<i64> = query.bind(clock::rfc3339(cutoff)).all(&mut transaction, |row| row.get("id")).await?;
            for id in &old {
                sql("DELETE FROM deliveries WHERE event_id = $1").bind(*id).run(&mut transaction).await?;
                sql("DELETE FROM events WHERE id = $1").bind(*id).run(&mut transaction).await?;
            }
            transaction.commit().await?;
            if old.is_empty() {
                return Ok(());
            }
        }
    }
}
