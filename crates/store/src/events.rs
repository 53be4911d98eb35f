//! Events.

use shipdiff_assess::findings::Severity;
use shipdiff_base::{clock, error::Result, metrics::METRICS};
use shipdiff_domain::{event::Event, inbox::EventState};
use shipdiff_registry::PackageId;
use sqlx::AssertSqlSafe;

use crate::{
    deliveries,
    handle::Store,
    json::{from_json, to_json},
    query::{Query, Row, sql},
};

/// By their numbers in the table `inbox`.
pub(super) const SEVERITIES: [Severity; 3] = [Severity::Info, Severity::Medium, Severity::High];

/// Who may see an event.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    Team,
    /// It is among the latest releases on a public service's start page.
    Anyone,
}

pub(super) fn select_events(rest: &str) -> Query {
    sql(AssertSqlSafe(format!(
        "SELECT id, event, severity, is_open, note, resolved_at FROM inbox JOIN events ON id = event_id {rest}"
    )))
}

pub(super) fn event_of(row: &Row) -> Result<Event> {
    Ok(Event {
        id: row.get("id")?,
        severity: SEVERITIES[row.get::<i64>("severity")?.clamp(0, 2) as usize],
        state: if row.get("is_open")? { EventState::Open } else { EventState::Resolved },
        note: row.get("note")?,
        resolved_at: row.get::<Option<i64>>("resolved_at")?.map(clock::rfc3339),
        ..from_json(&row.text("event")?)?
    })
}

impl Store {
    pub async fn has_event(&self, uid: &str) -> Result<bool> {
        sql("SELECT 1 FROM events WHERE uid = $1").bind(uid).exists(&self.database).await
    }

    /// Commits an event together with a delivery and its job for each receiver that wants it. A second time does nothing.
    pub async fn add_event(&self, event: Event, audience: Audience) -> Result<()> {
        let event = event.triaged();
        let mut transaction = self.database.begin().await?;
        let query =
            sql("INSERT INTO events (uid, event, stored_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING id");
        let query = query.bind(&event.uid).bind(to_json(&event)?).bind(clock::now());
        let Some::<i64>(id) = query.optional(&mut transaction, |row| row.get("id")).await? else { return Ok(()) };
        sql("INSERT INTO inbox (event_id, ecosystem, name, version, noticed_at, severity, is_open, is_public)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8)")
        .bind(id)
        .package(&event.package())
        .bind(&event.version)
        .bind(clock::parse(&event.timestamp).unwrap_or_else(clock::now))
        .bind(event.severity as i64)
        .bind(event.state == EventState::Open)
        .bind(audience == Audience::Anyone)
        .run(&mut transaction)
        .await?;
        sql("INSERT INTO inbox_names VALUES ($1, lower($1)) ON CONFLICT DO NOTHING")
            .bind(&event.name)
            .run(&mut transaction)
            .await?;
        sql("DELETE FROM pending_reviews WHERE uid = $1").bind(&event.uid).run(&mut transaction).await?;
        deliveries::add_all(&mut transaction, id, &event).await?;
        transaction.commit().await.inspect(|()| METRICS.events.inc())
    }

    pub async fn event(&self, id: i64) -> Result<Option<Event>> {
        select_events("WHERE id = $1").bind(id).optional(&self.database, event_of).await
    }

    pub async fn event_with_uid(&self, uid: &str) -> Result<Option<Event>> {
        select_events("WHERE uid = $1").bind(uid).optional(&self.database, event_of).await
    }

    /// The latest of one version, the newest first.
    pub async fn events_of(&self, package: &PackageId, version: &str, limit: i64) -> Result<Vec<Event>> {
        // The sum keeps PostgreSQL from walking all events by their ids.
        let query =
            select_events("WHERE ecosystem = $1 AND name = $2 AND version = $3 ORDER BY event_id + 0 DESC LIMIT $4");
        query.package(package).bind(version).bind(limit).all(&self.database, event_of).await
    }

    /// The newest first.
    pub async fn public_events(&self, limit: i64) -> Result<Vec<Event>> {
        select_events("WHERE is_public ORDER BY event_id DESC LIMIT $1").bind(limit).all(&self.database, event_of).await
    }
}
