//! Events and their deliveries.

use std::time::Duration;

use shipdiff_registry::PackageId;

use super::{Job, Store, from_json, jobs, to_json, watches::watches_of};
use crate::{
    error::Result,
    watch::{Delivery, DeliveryStatus, Event},
};

fn event_of((id, json): (i64, String)) -> Result<Event> {
    Ok(Event { id, ..from_json(&json)? })
}

impl Store {
    pub async fn has_event(&self, uid: &str) -> Result<bool> {
        Ok(sqlx::query("SELECT 1 FROM events WHERE uid = $1").bind(uid).fetch_optional(&self.database).await?.is_some())
    }

    /// Commits an event together with a delivery and its job for each receiver that wants it. A second time does nothing.
    pub async fn add_event<J: Job>(&self, package: &PackageId, event: Event, job: fn(i64) -> J) -> Result<()> {
        let mut transaction = self.begin().await?;
        let query =
            sqlx::query_scalar("INSERT INTO events (uid, event) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING id");
        let Some::<i64>(id) = query.bind(&event.uid).bind(to_json(&event)?).fetch_optional(&mut *transaction).await?
        else {
            return Ok(());
        };
        let mut served = Vec::new();
        for watch in
            watches_of(&mut transaction, package).await?.iter().filter(|it| !it.paused && event.passes(it.min_severity))
        {
            for receiver in watch.notify.iter().filter(|it| !it.disabled).map(|it| it.id()) {
                if !served.contains(&receiver) {
                    let query = sqlx::query_scalar(
                        "INSERT INTO deliveries (event_id, watch_id, receiver, status) VALUES ($1, $2, $3, $4) RETURNING id",
                    );
                    let delivery = query
                        .bind(id)
                        .bind(watch.id)
                        .bind(&receiver)
                        .bind(DeliveryStatus::Pending)
                        .fetch_one(&mut *transaction)
                        .await?;
                    jobs::push(&mut transaction, &job(delivery), Duration::ZERO).await?;
                    served.push(receiver);
                }
            }
        }
        Ok(transaction.commit().await?)
    }

    pub async fn event(&self, id: i64) -> Result<Option<Event>> {
        sqlx::query_as("SELECT id, event FROM events WHERE id = $1")
            .bind(id)
            .fetch_optional(&self.database)
            .await?
            .map(event_of)
            .transpose()
    }

    /// The oldest first.
    pub async fn events_after(&self, after: i64, limit: i64) -> Result<Vec<Event>> {
        let query = sqlx::query_as("SELECT id, event FROM events WHERE id > $1 ORDER BY id LIMIT $2");
        query.bind(after).bind(limit).fetch_all(&self.database).await?.into_iter().map(event_of).collect()
    }

    /// The newest first.
    pub async fn events_before(&self, before: i64, limit: i64) -> Result<Vec<Event>> {
        let query = sqlx::query_as("SELECT id, event FROM events WHERE id < $1 ORDER BY id DESC LIMIT $2");
        query.bind(before).bind(limit).fetch_all(&self.database).await?.into_iter().map(event_of).collect()
    }

    pub async fn delivery(&self, id: i64) -> Result<Option<Delivery>> {
        Ok(sqlx::query_as("SELECT * FROM deliveries WHERE id = $1").bind(id).fetch_optional(&self.database).await?)
    }

    /// Those whose last attempt failed, the newest first.
    pub async fn failed_deliveries(&self, limit: i64) -> Result<Vec<Delivery>> {
        let query = sqlx::query_as(
            "SELECT * FROM deliveries WHERE status IN ('pending', 'failed') AND last_error IS NOT NULL ORDER BY id DESC LIMIT $1",
        );
        Ok(query.bind(limit).fetch_all(&self.database).await?)
    }

    /// Ends a delivery's turn, together with the job for its next one. If that turn is over already, it does nothing.
    pub async fn advance_delivery(&self, delivery: &Delivery, next: Option<(&impl Job, Duration)>) -> Result<()> {
        let mut transaction = self.begin().await?;
        let query = sqlx::query(
            "UPDATE deliveries SET status = $1, attempts = $2, last_error = $3, turn = turn + 1 WHERE id = $4 AND turn = $5",
        );
        let query = query
            .bind(delivery.status)
            .bind(delivery.attempts)
            .bind(&delivery.last_error)
            .bind(delivery.id)
            .bind(delivery.turn);
        let is_its_turn = query.execute(&mut *transaction).await?.rows_affected() == 1;
        if let Some((job, wait)) = next.filter(|_| is_its_turn) {
            jobs::push(&mut transaction, job, wait).await?;
        }
        Ok(transaction.commit().await?)
    }
}
