//! One change to many watches, and removals that can be undone.

use std::{collections::BTreeSet, time::Duration};

use shipdiff_archive::Ecosystem;
use shipdiff_base::{
    clock,
    error::{Error, Result},
};
use shipdiff_domain::watch::{BulkAction, BulkOutcome, Watch, WatchChanges};

use crate::{
    attachments::{self, Attachment},
    database::Transaction,
    deliveries, feeds,
    handle::Store,
    query::sql,
    receiver_rows,
    watch_rows::{find_live, live_watches, receivers_of},
    watches::save_settings,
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
            if action == BulkAction::Restore && merge_into_successor(&mut transaction, id, &mut outcome.resent).await? {
                outcome.merged.push(id);
                continue;
            }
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
        feeds::wake(&mut transaction).await?;
        transaction.commit().await.map(|()| outcome)
    }

    /// Changes the settings of them all, or of none.
    pub async fn edit_watches(&self, ids: &[i64], changes: &WatchChanges) -> Result<(BulkOutcome, Vec<String>)> {
        let mut transaction = self.database.begin().await?;
        let (mut outcome, mut generated_secrets) = (BulkOutcome::default(), Vec::new());
        for id in ids.iter().copied().collect::<BTreeSet<_>>() {
            let Some(before) = find_live(&mut transaction, id).await? else {
                outcome.missing.push(id);
                continue;
            };
            let mut watch = before.clone();
            watch.change(changes)?;
            save_settings(&mut transaction, &watch).await?;
            generated_secrets.extend(attachments::change(&mut transaction, &mut watch, changes).await?);
            if before.paused && !watch.paused {
                outcome.resent += deliveries::restart_held(&mut transaction, id).await?;
            }
            let is_same = watch.is_like(&before) && watch.paused == before.paused;
            if is_same { &mut outcome.unchanged } else { &mut outcome.changed }.push(id);
        }
        feeds::wake(&mut transaction).await?;
        transaction.commit().await.map(|()| (outcome, generated_secrets))
    }

    /// Their events stay.
    pub async fn forget_removed_watches(&self) -> Result<()> {
        let cutoff = clock::now() - KEEP_REMOVED_FOR.as_millis() as i64;
        if !sql("SELECT 1 FROM removed_watches WHERE removed_at < $1 LIMIT 1")
            .bind(cutoff)
            .exists(&self.database)
            .await?
        {
            return Ok(());
        }
        let watches =
            "DELETE FROM watches WHERE id IN (SELECT watch_id FROM removed_watches WHERE removed_at < $1 LIMIT 200)";
        self.delete_in_batches(watches, cutoff).await?;
        self.forget_unwatched_packages().await
    }

    /// A pattern may have left millions, so this goes through them in batches.
    async fn forget_unwatched_packages(&self) -> Result<()> {
        for ecosystem in Ecosystem::ALL {
            let mut last = String::new();
            loop {
                let mut transaction = self.database.begin().await?;
                let batch = sql("SELECT max(name) AS last FROM
                    (SELECT name FROM watched_packages WHERE ecosystem = $1 AND name > $2 ORDER BY name LIMIT 2000) AS batch");
                let end =
                    batch.bind(ecosystem.as_str()).bind(&last).one(&mut transaction, |row| row.get("last")).await?;
                let Some::<String>(end) = end else { break };
                // What is known of a lookalike keeps it from being announced as new a second time.
                let unwatched = sql("DELETE FROM watched_packages AS known WHERE ecosystem = $1 AND name > $2 AND name <= $3
                    AND NOT EXISTS (SELECT 1 FROM watches WHERE ecosystem = $1 AND name = known.name)
                    AND NOT EXISTS (SELECT 1 FROM watches WHERE is_pattern = TRUE AND ecosystem = $1 AND known.name LIKE replace(name, '*', '%'))
                    AND NOT EXISTS (SELECT 1 FROM inbox WHERE name = known.name)");
                unwatched.bind(ecosystem.as_str()).bind(&last).bind(&end).run(&mut transaction).await?;
                transaction.commit().await?;
                last = end;
            }
        }
        Ok(())
    }
}

/// A removed watch whose package has been watched anew since does not come back beside that one. It hands over its
/// receivers, with their secrets, and its alerts. Gives whether it did.
async fn merge_into_successor(transaction: &mut Transaction, id: i64, resent: &mut usize) -> Result<bool> {
    let successors = live_watches(
        "AND EXISTS (SELECT 1 FROM watches old JOIN removed_watches ON watch_id = old.id WHERE old.id = $1
            AND old.ecosystem = watches.ecosystem AND old.name = watches.name AND removed_at <= watches.began_at) ORDER BY id DESC",
    );
    let Some(successor) = successors.bind(id).watches(&mut *transaction).await?.pop() else { return Ok(false) };
    let mut by_watch = receivers_of(transaction.into(), &[id]).await?;
    for own in by_watch.remove(&id).unwrap_or_default() {
        if successor.notify.iter().all(|kept| kept.id != own.id) {
            let attachment =
                Attachment { receiver: receiver_rows::find(transaction, &own.id).await?, secret: own.secret };
            attachments::attach(transaction, successor.id, &attachment).await?;
        }
    }
    attachments::receivers_within_limit(transaction, successor.id).await?;
    sql("UPDATE deliveries SET watch_id = $2 WHERE watch_id = $1")
        .bind(id)
        .bind(successor.id)
        .run(&mut *transaction)
        .await?;
    sql("DELETE FROM watches WHERE id = $1").bind(id).run(&mut *transaction).await?;
    if !successor.paused {
        *resent += deliveries::restart_held(transaction, successor.id).await?;
    }
    Ok(true)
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
