//! Events.

use shipdiff_base::{clock, error::Result, metrics::METRICS};
use shipdiff_domain::event::Event;

use crate::{
    deliveries,
    handle::Store,
    json::{from_json, to_json},
    query::{Row, sql},
};

fn event_of(row: &Row) -> Result<Event> {
    Ok(Event { id: row.get("id")?, ..from_json(&row.text("event")?)? })
}

impl Store {
    pub async fn has_event(&self, uid: &str) -> Result<bool> {
        sql("SELECT 1 FROM events WHERE uid = $1").bind(uid).exists(&self.database).await
    }

    /// Commits an event together with a delivery and its job for each receiver that wants it. A second time does nothing.
    pub async fn add_event(&self, event: Event) -> Result<()> {
        let mut transaction = self.database.begin().await?;
        let query =
            sql("INSERT INTO events (uid, event, stored_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING id");
        let query = query.bind(&event.uid).bind(to_json(&event)?).bind(clock::now());
        let Some::<i64>(id) = query.optional(&mut transaction, |row| row.get("id")).await? else { return Ok(()) };
        deliveries::add_all(&mut transaction, id, &event).await?;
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

    pub async fn event_with_uid(&self, uid: &str) -> Result<Option<Event>> {
        sql("SELECT id, event FROM events WHERE uid = $1").bind(uid).optional(&self.database, event_of).await
    }
}
