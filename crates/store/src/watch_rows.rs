//! Reads watches, each with its receivers.

use std::collections::HashMap;

use shipdiff_base::error::Result;
use shipdiff_domain::{name_pattern::NamePattern, receiver::Receiver, watch::Watch};
use shipdiff_registry::PackageId;
use sqlx::AssertSqlSafe;

use crate::{
    json::from_word,
    query::{On, Query, Row, sql},
    receiver_rows::receiver_of,
};

/// A condition on `watches`, which leaves out the removed ones.
pub(super) const LIVE: &str = "NOT EXISTS (SELECT 1 FROM removed_watches WHERE removed_watches.watch_id = watches.id)";
/// Either database limits the values of one statement.
const WATCHES_PER_QUERY: usize = 500;

pub(super) fn live_watches(rest: &str) -> Query {
    sql(AssertSqlSafe(format!("SELECT * FROM watches WHERE {LIVE} {rest}")))
}

pub(super) async fn find_live(on: impl Into<On<'_>>, id: i64) -> Result<Option<Watch>> {
    Ok(live_watches("AND id = $1").bind(id).watches(on).await?.pop())
}

/// The watches of a package, by its name or by a pattern, the oldest first. A removed one is there, as paused.
pub(super) async fn covering(on: impl Into<On<'_>>, package: &PackageId) -> Result<Vec<Watch>> {
    let query = sql("SELECT * FROM watches WHERE ecosystem = $1 AND name = $2 AND NOT is_pattern
        UNION ALL SELECT * FROM watches WHERE is_pattern = TRUE AND ecosystem = $1 ORDER BY id");
    let mut watches = query.package(package).watches(on).await?;
    watches.retain(|watch| watch.covers(package));
    Ok(watches)
}

impl Query {
    /// Runs a statement that gives whole rows of `watches`.
    pub async fn watches(self, on: impl Into<On<'_>>) -> Result<Vec<Watch>> {
        let mut on = on.into();
        let mut watches = self.all(on.again(), watch_without_receivers).await?;
        for batch in watches.chunks_mut(WATCHES_PER_QUERY) {
            let ids: Vec<i64> = batch.iter().map(|watch| watch.id).collect();
            let mut by_watch = receivers_of(on.again(), &ids).await?;
            for watch in batch {
                watch.notify = by_watch.remove(&watch.id).unwrap_or_default();
            }
        }
        Ok(watches)
    }
}

/// The receivers as each watch uses them: with its own secret if it has one, and in the order that it got them.
pub(super) async fn receivers_of(on: On<'_>, watch_ids: &[i64]) -> Result<HashMap<i64, Vec<Receiver>>> {
    let places: Vec<String> = (1..=watch_ids.len()).map(|number| format!("${number}")).collect();
    let mut query = sql(AssertSqlSafe(format!(
        "SELECT watch_id, id, name, kind, url, coalesce(link.secret, receivers.secret) AS secret,
         (link.disabled OR receivers.disabled) AS disabled
         FROM watch_receivers link JOIN receivers ON receivers.id = link.receiver_id
         WHERE watch_id IN ({}) ORDER BY place",
        places.join(", ")
    )));
    for id in watch_ids {
        query = query.bind(*id);
    }
    let mut by_watch: HashMap<i64, Vec<Receiver>> = HashMap::new();
    for (watch_id, receiver) in query.all(on, |row| Ok((row.get("watch_id")?, receiver_of(row)?))).await? {
        by_watch.entry(watch_id).or_default().push(receiver);
    }
    Ok(by_watch)
}

fn watch_without_receivers(row: &Row) -> Result<Watch> {
    let package = row.package()?;
    Ok(Watch {
        id: row.get("id")?,
        pattern: NamePattern::of(&package),
        package,
        began_at: row.get("began_at")?,
        schedule: row.get("schedule")?,
        notify: Vec::new(),
        min_severity: row.get::<Option<String>>("min_severity")?.as_deref().map(from_word).transpose()?,
        paused: row.get("paused")?,
        source: row.get("source")?,
        next_poll_at: row.get("next_poll_at")?,
        last_poll_at: row.get("last_poll_at")?,
        last_error: row.get("last_error")?,
        failures: row.get::<i64>("failures")?.try_into().unwrap_or(u32::MAX),
    })
}
