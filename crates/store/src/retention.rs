//! Removes old events and deliveries. A delivery that is still pending keeps itself and its event.

use std::time::Duration;

use shipdiff_base::{clock, error::Result};
use sqlx::AssertSqlSafe;

use crate::{handle::Store, query::sql};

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

    /// Those of 0.1.0 have no `stored_at`, and go only `with_undated`, by when they were noticed.
    pub async fn forget_events(&self, age: Duration, with_undated: bool) -> Result<()> {
        self.forget_events_where("stored_at < $1", cutoff(age)).await?;
        if with_undated {
            let condition = "stored_at IS NULL AND (SELECT noticed_at FROM inbox WHERE event_id = events.id) < $1";
            self.forget_events_where(condition, cutoff(age)).await?;
        }
        Ok(())
    }

    async fn forget_events_where(&self, condition: &str, time: i64) -> Result<()> {
        let select = format!(
            "SELECT id FROM events WHERE {condition}
                AND NOT EXISTS (SELECT 1 FROM deliveries WHERE event_id = events.id AND status = 'pending')
                ORDER BY stored_at LIMIT 1000"
        );
        loop {
            let mut transaction = self.database.begin().await?;
            let old: Vec<i64> =
                sql(AssertSqlSafe(select.clone())).bind(time).all(&mut transaction, |row| row.get("id")).await?;
            if old.is_empty() {
                return Ok(());
            }
            let list = old.iter().map(i64::to_string).collect::<Vec<_>>().join(", ");
            let names = format!(
                "DELETE FROM inbox_names WHERE name IN (SELECT name FROM inbox WHERE event_id IN ({list}))
                    AND NOT EXISTS (SELECT 1 FROM inbox WHERE name = inbox_names.name AND event_id NOT IN ({list}))"
            );
            sql(AssertSqlSafe(names)).run(&mut transaction).await?;
            for rows in ["deliveries WHERE event_id", "inbox WHERE event_id", "events WHERE id"] {
                sql(AssertSqlSafe(format!("DELETE FROM {rows} IN ({list})"))).run(&mut transaction).await?;
            }
            transaction.commit().await?;
        }
    }
}
