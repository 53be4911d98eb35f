//! Deliveries: each is one event on its way to one receiver.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};
use shipdiff_base::{
    clock,
    error::{Error, Result},
};
use shipdiff_domain::{
    delivery::{Delivery, DeliveryStatus, Obstacle, Redelivered},
    event::Event,
    receiver::Receiver,
    watch::Watch,
};
use sqlx::AssertSqlSafe;

use crate::{
    database::Transaction,
    handle::Store,
    jobs::{self, Job},
    json::from_word,
    query::{Row, sql},
    receiver_rows,
    watch_rows::{LIVE, covering, find_live, live_watches},
};

/// The deliveries that people are shown: the last attempt failed, or they are held.
pub(super) const LISTED: &str = "status IN ('pending', 'failed', 'held') AND deliveries.last_error IS NOT NULL
    AND NOT EXISTS (SELECT 1 FROM removed_watches WHERE removed_watches.watch_id = deliveries.watch_id)";

/// The job for one attempt.
#[derive(Serialize, Deserialize)]
pub struct Deliver {
    pub delivery: i64,
    pub turn: i64,
}

impl Job for Deliver {
    const QUEUE: &str = "deliver";

    fn key(&self) -> String {
        format!("{} {}", self.delivery, self.turn)
    }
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

/// A watch's receiver that wants an event.
struct Recipient {
    watch_id: i64,
    receiver: Receiver,
    obstacle: Option<Obstacle>,
}

/// Those of its package and of the name that it resembles, if it passes their thresholds, and whatever the threshold,
/// those that were told of what it still holds.
async fn watches_to_tell(transaction: &mut Transaction, event: &Event) -> Result<Vec<Watch>> {
    let mut watches = covering(&mut *transaction, &event.package()).await?;
    if let Some(name) = &event.resembles {
        let query = sql("SELECT * FROM watches WHERE ecosystem = $1 AND name = $2 ORDER BY id");
        watches.extend(query.bind(event.ecosystem.as_str()).bind(name).watches(&mut *transaction).await?);
    }
    watches.retain(|watch| event.passes(watch.min_severity));
    for earlier in event.still_flagged.iter().filter_map(|flagged| flagged.event).collect::<BTreeSet<_>>() {
        let query =
            sql("SELECT * FROM watches WHERE id IN (SELECT watch_id FROM deliveries WHERE event_id = $1) ORDER BY id");
        watches.extend(query.bind(earlier).watches(&mut *transaction).await?);
    }
    Ok(watches)
}

/// Adds one delivery of a new event for each address that wants it. One that cannot be sent now is held.
pub(super) async fn add_all(transaction: &mut Transaction, event_id: i64, event: &Event) -> Result<()> {
    let mut recipients = Vec::new();
    for watch in watches_to_tell(transaction, event).await? {
        let removal = sql("SELECT 1 FROM removed_watches WHERE watch_id = $1").bind(watch.id);
        let is_live = !removal.exists(&mut *transaction).await?;
        for receiver in watch.notify {
            let obstacle = match (is_live, watch.paused, receiver.disabled) {
                (false, ..) => Some(Obstacle::WatchRemoved),
                (_, true, _) => Some(Obstacle::WatchPaused),
                (.., true) => Some(Obstacle::ReceiverDisabled),
                _ => None,
            };
            recipients.push(Recipient { watch_id: watch.id, receiver, obstacle });
        }
    }
    // Of several watches with one address, the one that can send soonest does.
    recipients.sort_by_key(|recipient| recipient.obstacle);
    for (index, Recipient { watch_id, receiver, obstacle }) in recipients.iter().enumerate() {
        if recipients[..index].iter().any(|earlier| earlier.receiver.has_destination_of(receiver)) {
            continue;
        }
        let query = sql("INSERT INTO deliveries (event_id, watch_id, receiver, status, last_error, changed_at)
            VALUES ($1, $2, $3, $4, $5, $6) RETURNING id");
        let query = query.bind(event_id).bind(*watch_id).bind(&receiver.id);
        let query = query.bind(obstacle.map_or(DeliveryStatus::Pending, Obstacle::status).to_string());
        let query = query.bind(obstacle.map(|obstacle| obstacle.reason().to_owned())).bind(clock::now());
        let delivery = query.one(&mut *transaction, |row| row.get("id")).await?;
        if obstacle.is_none() {
            jobs::push(transaction, &Deliver { delivery, turn: 0 }, Duration::ZERO).await?;
        }
    }
    Ok(())
}

/// Ends a delivery's turn, and queues its next one after `wait`. If that turn is over already, it does nothing.
async fn advance(transaction: &mut Transaction, delivery: &Delivery, wait: Option<Duration>) -> Result<()> {
    let query =
        sql("UPDATE deliveries SET status = $1, attempts = $2, last_error = $3, changed_at = $4, receiver = $5,
        turn = turn + 1 WHERE id = $6 AND turn = $7");
    let query = query.bind(delivery.status.to_string()).bind(delivery.attempts).bind(delivery.last_error.clone());
    let query = query.bind(clock::now()).bind(&delivery.receiver).bind(delivery.id).bind(delivery.turn);
    let is_its_turn = query.run(&mut *transaction).await? == 1;
    if let Some(wait) = wait.filter(|_| is_its_turn) {
        jobs::push(transaction, &Deliver { delivery: delivery.id, turn: delivery.turn + 1 }, wait).await?;
    }
    Ok(())
}

/// Starts a delivery over, under the same `webhook-id`, unless something stands in its way. Gives whether it did.
async fn restart(transaction: &mut Transaction, delivery: &mut Delivery) -> Result<bool> {
    let watch = find_live(&mut *transaction, delivery.watch_id).await?;
    let obstacle = delivery.receiver_in(watch.as_ref()).err();
    match obstacle {
        Some(obstacle) => delivery.stop(obstacle),
        None => (delivery.status, delivery.attempts, delivery.last_error) = (DeliveryStatus::Pending, 0, None),
    }
    advance(transaction, delivery, obstacle.is_none().then_some(Duration::ZERO)).await?;
    Ok(obstacle.is_none())
}

/// Gives how many are on their way.
async fn restart_all(transaction: &mut Transaction, deliveries: Vec<Delivery>) -> Result<usize> {
    let mut restarted = 0;
    for mut delivery in deliveries {
        restarted += usize::from(restart(transaction, &mut delivery).await?);
    }
    Ok(restarted)
}

/// What is held for a paused watch waits until that is resumed.
pub(super) async fn restart_for_receiver(transaction: &mut Transaction, receiver_id: &str) -> Result<usize> {
    let query = sql(AssertSqlSafe(format!(
        "SELECT deliveries.* FROM deliveries JOIN watches ON watches.id = deliveries.watch_id
         WHERE receiver = $1 AND status IN ('pending', 'failed', 'held') AND {LIVE} AND NOT (status = 'held' AND paused)
         ORDER BY deliveries.id"
    )));
    let deliveries = query.bind(receiver_id).all(&mut *transaction, delivery_of).await?;
    restart_all(transaction, deliveries).await
}

pub(super) async fn restart_held(transaction: &mut Transaction, watch_id: i64) -> Result<usize> {
    let query = sql("SELECT * FROM deliveries WHERE watch_id = $1 AND status = 'held' ORDER BY id");
    let deliveries = query.bind(watch_id).all(&mut *transaction, delivery_of).await?;
    restart_all(transaction, deliveries).await
}

async fn undelivered_to(transaction: &mut Transaction, watch_id: i64, receiver_id: &str) -> Result<Vec<Delivery>> {
    let query =
        sql("SELECT * FROM deliveries WHERE watch_id = $1 AND receiver = $2 AND status <> 'delivered' ORDER BY id");
    query.bind(watch_id).bind(receiver_id).all(transaction, delivery_of).await
}

/// For a receiver that has just joined a watch, which it may have left with alerts undelivered.
pub(super) async fn restart_attached(transaction: &mut Transaction, watch_id: i64, receiver_id: &str) -> Result<usize> {
    let mut deliveries = undelivered_to(transaction, watch_id, receiver_id).await?;
    if !deliveries.is_empty() && find_live(&mut *transaction, watch_id).await?.is_some_and(|watch| watch.paused) {
        deliveries.retain(|delivery| delivery.status != DeliveryStatus::Held);
    }
    restart_all(transaction, deliveries).await
}

/// A receiver of the watch that has no delivery of the event: `preferred` if possible, or else one that is enabled.
async fn heir_in(
    transaction: &mut Transaction,
    watch: &Watch,
    event_id: i64,
    preferred: Option<&str>,
) -> Result<Option<String>> {
    let query = sql("SELECT receiver FROM deliveries WHERE event_id = $1").bind(event_id);
    let served = query.all(transaction, |row| row.text("receiver")).await?;
    let lacking = watch.notify.iter().filter(|receiver| !served.contains(&receiver.id));
    let heir = lacking.min_by_key(|receiver| (Some(receiver.id.as_str()) != preferred, receiver.disabled));
    Ok(heir.map(|receiver| receiver.id.clone()))
}

/// For a receiver that has just left a watch. Each of its undelivered alerts goes to a receiver there that has not had
/// it. Gives how many are on their way.
pub(super) async fn hand_over(
    transaction: &mut Transaction,
    watch_id: i64,
    from: &str,
    preferred: Option<&str>,
) -> Result<usize> {
    let Some(watch) = find_live(&mut *transaction, watch_id).await? else { return Ok(0) };
    let mut restarted = 0;
    for mut delivery in undelivered_to(transaction, watch_id, from).await? {
        let waits_for_resume = watch.paused && delivery.status == DeliveryStatus::Held;
        if let Some(heir) = heir_in(transaction, &watch, delivery.event_id, preferred).await? {
            delivery.receiver = heir;
            if waits_for_resume {
                delivery.stop(Obstacle::WatchPaused);
                advance(transaction, &delivery, None).await?;
            } else {
                restarted += usize::from(restart(transaction, &mut delivery).await?);
            }
        } else if !move_to_other_watch(transaction, &delivery).await? && !waits_for_resume {
            // A first attempt may be under way, and records its own outcome.
            if delivery.last_error.is_some() {
                delivery.stop(Obstacle::ReceiverRemoved);
                advance(transaction, &delivery, None).await?;
            }
        }
    }
    Ok(restarted)
}

/// A delivery also serves the package's other watches with its receiver. Gives whether one of them took it over.
async fn move_to_other_watch(transaction: &mut Transaction, delivery: &Delivery) -> Result<bool> {
    let package = sql("SELECT ecosystem, name FROM inbox WHERE event_id = $1").bind(delivery.event_id);
    let package = package.one(&mut *transaction, Row::package).await?;
    let with_receiver = live_watches(
        "AND ecosystem = $1 AND (name = $2 OR is_pattern) AND id IN (SELECT watch_id FROM watch_receivers WHERE receiver_id = $3) ORDER BY id",
    );
    let others = with_receiver.package(&package).bind(&delivery.receiver).watches(&mut *transaction).await?;
    let Some(heir) = others.iter().find(|watch| watch.covers(&package)).map(|watch| watch.id) else { return Ok(false) };
    sql("UPDATE deliveries SET watch_id = $2 WHERE id = $1").bind(delivery.id).bind(heir).run(transaction).await?;
    Ok(true)
}

/// For a watch that has just been removed. What no other watch takes over waits in case the removal is undone.
pub(super) async fn hold_for_removed(transaction: &mut Transaction, watch_id: i64) -> Result<()> {
    let query = sql("SELECT * FROM deliveries WHERE watch_id = $1 AND status <> 'delivered'");
    for mut delivery in query.bind(watch_id).all(&mut *transaction, delivery_of).await? {
        if !move_to_other_watch(transaction, &delivery).await? && delivery.status == DeliveryStatus::Pending {
            delivery.stop(Obstacle::WatchRemoved);
            advance(transaction, &delivery, None).await?;
        }
    }
    Ok(())
}

/// On request, an alert whose receiver has left its watch goes to one that the watch has now and that lacks it.
async fn redeliver(transaction: &mut Transaction, delivery: &mut Delivery) -> Result<bool> {
    let watch = find_live(&mut *transaction, delivery.watch_id).await?;
    if matches!(delivery.receiver_in(watch.as_ref()), Err(Obstacle::ReceiverRemoved))
        && let Some(watch) = &watch
        && let Some(heir) = heir_in(transaction, watch, delivery.event_id, None).await?
    {
        delivery.receiver = heir;
    }
    restart(transaction, delivery).await
}

impl Store {
    pub async fn delivery(&self, id: i64) -> Result<Option<Delivery>> {
        sql("SELECT * FROM deliveries WHERE id = $1").bind(id).optional(&self.database, delivery_of).await
    }

    /// Those that are held or whose last attempt failed, the newest first.
    pub async fn undelivered(&self, offset: i64, limit: i64) -> Result<Vec<Delivery>> {
        let query = format!("SELECT * FROM deliveries WHERE {LISTED} ORDER BY id DESC LIMIT $1 OFFSET $2");
        sql(AssertSqlSafe(query)).bind(limit).bind(offset).all(&self.database, delivery_of).await
    }

    pub async fn count_undelivered(&self) -> Result<i64> {
        let query = format!("SELECT count(*) AS listed FROM deliveries WHERE {LISTED}");
        sql(AssertSqlSafe(query)).one(&self.database, |row| row.get("listed")).await
    }

    /// Records an attempt, together with the job for the next one after `wait`.
    pub async fn advance_delivery(&self, delivery: &Delivery, wait: Option<Duration>) -> Result<()> {
        let mut transaction = self.database.begin().await?;
        advance(&mut transaction, delivery, wait).await?;
        transaction.commit().await
    }

    /// Gives it as pending, or with the reason why it cannot be sent.
    pub async fn redeliver(&self, id: i64) -> Result<Delivery> {
        let mut transaction = self.database.begin().await?;
        let query = sql("SELECT * FROM deliveries WHERE id = $1").bind(id);
        let delivery = query.optional(&mut transaction, delivery_of).await?;
        let mut delivery = delivery.ok_or_else(|| Error::not_found(format!("there is no delivery {id}")))?;
        // Asking twice in a row sends it once.
        if delivery.status != DeliveryStatus::Pending || delivery.last_error.is_some() {
            redeliver(&mut transaction, &mut delivery).await?;
        }
        transaction.commit().await.map(|()| delivery)
    }

    /// Gives up an undelivered alert for good. Its event stays.
    pub async fn dismiss_delivery(&self, id: i64) -> Result<()> {
        let query = sql("DELETE FROM deliveries WHERE id = $1 AND status <> 'delivered'");
        match query.bind(id).run(&self.database).await? {
            0 => Err(Error::not_found(format!("there is no undelivered alert {id}"))),
            _ => Ok(()),
        }
    }

    /// Sends all the listed ones again, or those of one receiver.
    pub async fn redeliver_all(&self, receiver: Option<&str>) -> Result<Redelivered> {
        let mut transaction = self.database.begin().await?;
        let receiver_id = match receiver {
            Some(id_or_name) => receiver_rows::find(&mut transaction, id_or_name).await?.id,
            None => String::new(),
        };
        let query = format!("SELECT * FROM deliveries WHERE ($1 = '' OR receiver = $1) AND {LISTED} ORDER BY id");
        let mut outcome = Redelivered::default();
        for mut delivery in sql(AssertSqlSafe(query)).bind(receiver_id).all(&mut transaction, delivery_of).await? {
            match redeliver(&mut transaction, &mut delivery).await? {
                true => outcome.queued += 1,
                false => outcome.blocked += 1,
            }
        }
        transaction.commit().await.map(|()| outcome)
    }
}
