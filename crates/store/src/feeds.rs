//! How far each feed has been read. Any node may read one, and one does at a time.

use shipdiff_archive::Ecosystem;
use shipdiff_base::{clock, error::Result};
use shipdiff_domain::feed::FeedStatus;
use shipdiff_registry::feed::Feed;

use crate::{
    database::Transaction,
    handle::Store,
    hints::{self, NewHint},
    json::from_word,
    query::{Query, Row, sql},
};

#[derive(Clone)]
pub struct Cursor {
    /// `None` before the first reading.
    pub serial: Option<i64>,
    pub last_rewind: Option<String>,
    pub names_public_packages: bool,
    /// When it last gave a change, or else was last read to its end. A feed that stalls gives empty pages.
    pub alive_at: i64,
    pub failures: u32,
}

/// What came of reading a feed.
pub struct Reading {
    pub next_at: i64,
    /// When the request that reached its end was made.
    pub caught_up_at: Option<i64>,
    pub failures: u32,
    pub error: Option<String>,
}

/// A statement whose `$1` and `$2` are the feed's ecosystem and address.
fn of_feed(statement: &'static str, feed: &Feed) -> Query {
    sql(statement).bind(feed.ecosystem.as_str()).bind(feed.address())
}

/// For a watch that was added, changed or resumed: its schedule may be shorter, and hints may have waited for it.
pub(super) async fn wake(transaction: &mut Transaction) -> Result<()> {
    let feeds = sql("UPDATE feeds SET next_read_at = $1 WHERE next_read_at > $1 AND failures = 0");
    feeds.bind(clock::now()).run(&mut *transaction).await?;
    sql("UPDATE hints SET poll_at = $1 WHERE poll_at IS NULL").bind(clock::now()).run(transaction).await.map(drop)
}

impl Store {
    /// Takes the feed if it is due at `time`, and makes it due again at `until` in case nobody reports back.
    pub async fn claim_feed(&self, feed: &Feed, time: i64, until: i64) -> Result<Option<Cursor>> {
        let statement = "INSERT INTO feeds (ecosystem, address, next_read_at, caught_up_at) VALUES ($1, $2, $4, $5)
            ON CONFLICT (ecosystem, address) DO UPDATE SET next_read_at = $4 WHERE feeds.next_read_at <= $3 RETURNING *";
        let not_due = of_feed("SELECT 1 FROM feeds WHERE ecosystem = $1 AND address = $2 AND next_read_at > $3", feed);
        if not_due.bind(time).exists(&self.database).await? {
            return Ok(None);
        }
        let read = |row: &Row| {
            Ok(Cursor {
                serial: row.get("serial")?,
                last_rewind: row.get("last_rewind")?,
                names_public_packages: row.get("names_public_packages")?,
                alive_at: row.get::<Option<i64>>("last_change_at")?.unwrap_or(i64::MAX).min(row.get("caught_up_at")?),
                failures: row.get::<i64>("failures")?.try_into().unwrap_or(u32::MAX),
            })
        };
        of_feed(statement, feed).bind(time).bind(until).bind(clock::now()).optional(&self.database, read).await
    }

    /// Commits a cursor together with the polls that the entries up to it call for. Gives false, and does neither, if
    /// another node has moved it from `from` meanwhile.
    pub async fn advance_feed(
        &self,
        feed: &Feed,
        from: Option<i64>,
        to: &Cursor,
        new_hints: &[NewHint],
    ) -> Result<bool> {
        let statement = "UPDATE feeds SET serial = $3, last_rewind = $4, names_public_packages = $7,
            last_change_at = CASE WHEN $3 > serial THEN $5 ELSE last_change_at END
            WHERE ecosystem = $1 AND address = $2 AND serial IS NOT DISTINCT FROM $6";
        let query = of_feed(statement, feed).bind(to.serial).bind(to.last_rewind.clone()).bind(clock::now()).bind(from);
        let mut transaction = self.database.begin().await?;
        if query.bind(to.names_public_packages).run(&mut transaction).await? == 0 {
            return Ok(false);
        }
        for hint in new_hints {
            hints::add(&mut transaction, hint).await?;
        }
        transaction.commit().await.map(|()| true)
    }

    pub async fn has_named_public_packages(&self, feed: &Feed) -> Result<bool> {
        of_feed("SELECT 1 FROM feeds WHERE ecosystem = $1 AND address = $2 AND names_public_packages", feed)
            .exists(&self.database)
            .await
    }

    /// A reading of its feed is a pattern's poll.
    pub async fn record_reading(&self, feed: &Feed, reading: Reading) -> Result<()> {
        let Reading { next_at, caught_up_at, failures, error } = reading;
        let mut transaction = self.database.begin().await?;
        let statement = "UPDATE feeds SET next_read_at = $3, caught_up_at = coalesce($4, caught_up_at), failures = $5, last_error = $6
            WHERE ecosystem = $1 AND address = $2";
        let query = of_feed(statement, feed).bind(next_at).bind(caught_up_at).bind(i64::from(failures));
        query.bind(error.clone()).run(&mut transaction).await?;
        let query = sql("UPDATE watches SET last_poll_at = $2, next_poll_at = $3, last_error = $4
            WHERE is_pattern = TRUE AND ecosystem = $1 AND NOT paused");
        query.bind(feed.ecosystem.as_str()).bind(clock::now()).bind(next_at).bind(error).run(&mut transaction).await?;
        transaction.commit().await
    }

    /// Of the feed that was read last. `None` if no node has ever had one.
    pub async fn feed_status(&self, ecosystem: Ecosystem) -> Result<Option<FeedStatus>> {
        let query = sql("SELECT feeds.*, polls.*, reviews.* FROM feeds,
                (SELECT count(waiting_since) AS unpolled, min(waiting_since) AS unpolled_since, count(last_error) AS failing,
                    min(name || ': ' || last_error) AS failure FROM hints WHERE ecosystem = $1 AND poll_at IS NOT NULL) AS polls,
                (SELECT count(*) AS unreviewed, min(observed_at) AS unreviewed_since FROM pending_reviews WHERE ecosystem = $1) AS reviews
            WHERE ecosystem = $1 ORDER BY next_read_at DESC LIMIT 1");
        query.bind(ecosystem.as_str()).optional(&self.database, status_of).await
    }
}

fn status_of(row: &Row) -> Result<FeedStatus> {
    let oldest: [Option<i64>; 2] = [row.get("unpolled_since")?, row.get("unreviewed_since")?];
    Ok(FeedStatus {
        ecosystem: from_word(&row.text("ecosystem")?)?,
        caught_up_at: row.get("caught_up_at")?,
        last_change_at: row.get("last_change_at")?,
        next_read_at: row.get("next_read_at")?,
        last_error: row.get("last_error")?,
        backlog: row.get::<i64>("unpolled")? + row.get::<i64>("unreviewed")?,
        backlog_since: oldest.into_iter().flatten().min(),
        failing: row.get("failing")?,
        failure: row.get("failure")?,
    })
}
