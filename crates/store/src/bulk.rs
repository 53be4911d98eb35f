//! One change to many watches, and removals that can be undone.

use std::{collections::BTreeSet, time::Duration};

use shipdiff_base::{
    clock,
    error::{Error, Result},
};
use shipdiff_domain::watch::{BulkAction, BulkOutcome, Watch};

use crate::{
    attachments::{self, Attachment},
    database::Transaction,
    deliveries,
    handle::Store,
    query::sql,
    receiver_rows,
    watch_rows::find_live,
};

/// How long a removal can be undone.
const KEEP_REMOVED_FOR: Duration = Duration::from_secs(7 * 86_400);

impl Store {
    /// Changes them all or none. `receiver` is the one to attach or detach.
    pub async fn change_watches(&self, ids: &[i64], action: BulkAction, receiver: Option<&str>) -> Result<BulkOutcome> {
        let mut transaction = self.database.begin().await?;
        let attachment = match (action, receiver) {
            (BulkAction::Attach | BulkAction::Detach, Some(name)) => {
                Some(Attachment { receiver: receiver_rows::find(&mut transaction, name).await?, secret: None })
            }
            (BulkAction::Attach | BulkAction::Detach, None) => return Err(Error::bad_request("name the receiver")),
            (_, Some(_)) => return Err(Error::bad_request("a receiver goes only with `attach` and `detach`")),
            (_, None) => None,
        };
        let mut outcome = BulkOutcome::default();
        for id in ids.iter().copied().collect::<BTreeSet<_>>() {
            let is_restored = action == BulkAction::Restore && restore(&mut transaction, id).await?;
            let Some(watch) = find_live(&mut transaction, id).await? else {
                outcome.missing.push(id);
                continue;
            };
            let is_changed = match (action, &attachment) {
                (_, Some(attachment)) => {
                    change_receivers(&mut transaction, id, action, attachment, &mut outcome.resent).await?
                }
                (BulkAction::Pause, _) => set_paused(&mut transaction, id, true).await?,
                (BulkAction::Resume, _) => set_paused(&mut transaction, id, false).await?,
                (BulkAction::Remove, _) => remove(&mut transaction, &watch).await?,
                _ => is_restored,
            };
            if is_changed && (action == BulkAction::Resume || (is_restored && !watch.paused)) {
                outcome.resent += deliveries::restart_held(&mut transaction, id).await?;
            }
            if is_changed { &mut outcome.changed } else { &mut outcome.unchanged }.push(id);
        }
        transaction.commit().await.map(|()| outcome)
    }

    /// Their events stay.
    pub async fn forget_removed_watches(&self) -> Result<()> {
        let watches =
            "DELETE FROM watches WHERE id IN (SELECT watch_id FROM removed_watches WHERE removed_at < $1 LIMIT 200)";
        self.delete_in_batches(watches, clock::now() - KEEP_REMOVED_FOR.as_millis() as i64).await?;
        let mut transaction = self.database.begin().await?;
        forget_unwatched_packages(&mut transaction).await?;
        transaction.commit().await
    }
}

pub(super) async fn forget_unwatched_packages(transaction: &mut Transaction) -> Result<()> {
    let query = sql("DELETE FROM watched_packages WHERE NOT EXISTS
        (SELECT 1 FROM watches WHERE ecosystem = watched_packages.ecosystem AND name = watched_packages.name)");
    query.run(transaction).await.map(drop)
}

async fn change_receivers(
    transaction: &mut Transaction,
    id: i64,
    action: BulkAction,
    attachment: &Attachment,
    resent: &mut usize,
) -> Result<bool> {
    let is_changed = match action {
        BulkAction::Attach => attachments::attach(transaction, id, attachment).await?,
        _ => attachments::detach(transaction, id, &attachment.receiver.id).await?,
    };
    attachments::receivers_within_limit(transaction, id).await?;
    if is_changed {
        *resent += match action {
            BulkAction::Attach => deliveries::restart_attached(transaction, id, &attachment.receiver.id).await?,
            _ => deliveries::hand_over(transaction, id, &attachment.receiver.id, None).await?,
        };
    }
    Ok(is_changed)
}

async fn set_paused(transaction: &mut Transaction, id: i64, paused: bool) -> Result<bool> {
    let query = sql("UPDATE watches SET paused = $2 WHERE id = $1 AND paused <> $2");
    Ok(query.bind(id).bind(paused).run(transaction).await? == 1)
}

async fn remove(transaction: &mut Transaction, watch: &Watch) -> Result<bool> {
    let query = sql("INSERT INTO removed_watches (watch_id, was_paused, removed_at) VALUES ($1, $2, $3)");
    query.bind(watch.id).bind(watch.paused).bind(clock::now()).run(&mut *transaction).await?;
    set_paused(transaction, watch.id, true).await?;
    deliveries::hold_for_removed(transaction, watch.id).await?;
    Ok(true)
}

async fn restore(transaction: &mut Transaction, id: i64) -> Result<bool> {
    let query = sql("DELETE FROM removed_watches WHERE watch_id = $1 RETURNING was_paused").bind(id);
    let Some(was_paused) = query.optional(&mut *transaction, |row| row.get("was_paused")).await? else {
        return Ok(false);
    };
    set_paused(transaction, id, was_paused).await?;
    Ok(true)
}
