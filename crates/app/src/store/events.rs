//! Events and their deliveries.

use std::time::Duration;

use shipdiff_registry::PackageId;

use super::{Job, Store, from_json, from_word, jobs, query::Row, sql, to_json, watches::watches_of};
use crate::{
    clock,
    domain::{Delivery, DeliveryStatus, Event},
    error::Result,
    metrics::METRICS,
};

fn event_of(row: &Row) -> Result<Event> {
    Ok(Event { id: row.get("id")?, ..from_json(&row.text("event")?)? })
}

fn delivery_of(row: &Row) -> Result<Delivery> {
    Ok(Delivery {
        id: row.get("id")?,
        event_id: row.get("event_id")?,
        watch_id: row.get("watch_id")?,
        receiver: row.get("receiver")?,
        status: from_word(&row.text("status")?)?,
        attempts: row.get("attempts")?,
        last_error: row.get("last_error")?,
        turn: row.get("turn")?,
    })
}

impl Store {
    pub async fn has_event(&self, uid: &str) -> Result<bool> {
        sql("SELECT 1 FROM events WHERE uid = $1").bind(uid).exists(&self.database).await
    }

    /// Commits an event together with a delivery and its job for each receiver that wants it. A second time does nothing.
    pub async fn add_event<J: Job>(&self, package: &PackageId, event: Event, job: fn(i64) -> J) -> Result<()> {
        let mut transaction = self.database.begin().await?;
        let query =
            sql("INSERT INTO events (uid, event, stored_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING id");
        let query = query.bind(&event.uid).bind(to_json(&event)?).bind(clock::now());
        let Some::<i64>(id) = query.optional(&mut transaction, |row| row.get("id")).await? else { return Ok(()) };
        let mut served = Vec::new();
        for watch in
            watches_of(&mut transaction, package).await?.iter().filter(|it| !it.paused && event.passes(it.min_severity))
        {
            for receiver in watch.notify.iter().filter(|it| !it.disabled).map(|it| it.id()) {
                if !served.contains(&receiver) {
                    let query = sql(
                        "INSERT INTO deliveries (event_id, watch_id, receiver, status) VALUES ($1, $2, $3, $4) RETURNING id",
                    );
                    let query = query.bind(id).bind(watch.id).bind(&receiver).bind(DeliveryStatus::Pending.to_string());
                    let delivery = query.one(&mut transaction, |row| row.get("id")).await?;
                    jobs::push(&mut transaction, &job(delivery), Duration::ZERO).await?;
                    served.push(receiver);
                }
            }
        }
        transaction.commit().await.inspect(|()| METRICS.events.inc())
    }

    pub async fn event(&self, id: i64) -> Result<Option<Event>> {
        sql("SELECT id, event FROM events WHERE id = $1").bind(id).optional(&self.database, event_of).await
    }

    /// The oldest first.
    pub async fn events_after(&self, after: i64, limit: i64) -> Result<Vec<Event>> {
        let query = sql("SELECT id, event FROM events WHERE id > $1 ORDER BY id LIMIT $2");
        query.bind(after).bind(limit).all(&self.database, event_of).await
    }

    /// The newest first.
    pub async fn events_before(&self, before: i64, limit: i64) -> Result<Vec<Event>> {
        let query = sql("SELECT id, event FROM events WHERE id < $1 ORDER BY id DESC LIMIT $2");
        query.bind(before).bind(limit).all(&self.database, event_of).await
    }

    pub async fn delivery(&self, id: i64) -> Result<Option<Delivery>> {
        sql("SELECT * FROM deliveries WHERE id = $1").bind(id).optional(&self.database, delivery_of).await
    }

    /// Those whose last attempt failed, the newest first.
    pub async fn failed_deliveries(&self, limit: i64) -> Result<Vec<Delivery>> {
        let query = sql(
            "SELECT * FROM deliveries WHERE status IN ('pending', 'failed') AND last_error IS NOT NULL ORDER BY id DESC LIMIT $1",
        );
        query.bind(limit).all(&self.database, delivery_of).await
    }

    /// Ends a delivery's turn, together with the job for its next one. If that turn is over already, it does nothing.
    pub async fn advance_delivery(&self, delivery: &Delivery, next: Option<(&impl Job, Duration)>) -> Result<()> {
        let mut transaction = self.database.begin().await?;
        let query =
            sql("UPDATE deliveries SET status = $1, attempts = $2, last_error = $3, changed_at = $4, turn = turn + 1
            WHERE id = $5 AND turn = $6");
        let query = query.bind(delivery.status.to_string()).bind(delivery.attempts).bind(delivery.last_error.clone());
        let is_its_turn =
            query.bind(clock::now()).bind(delivery.id).bind(delivery.turn).run(&mut transaction).await? == 1;
        if let Some((job, wait)) = next.filter(|_| is_its_turn) {
            jobs::push(&mut transaction, job, wait).await?;
        }
        transaction.commit().await
    }
}
