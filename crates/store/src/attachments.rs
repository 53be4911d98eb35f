//! Which receivers a watch sends to.

use shipdiff_base::error::{Error, Result};
use shipdiff_domain::{
    receiver::Receiver,
    watch::{Watch, WatchChanges},
};
use sqlx::AssertSqlSafe;

use crate::{
    database::Transaction,
    deliveries,
    query::sql,
    receiver_rows,
    watch_rows::{LIVE, receivers_of},
};

const MAX_RECEIVERS: usize = 20;

/// A receiver that a request names.
pub(super) struct Attachment {
    pub receiver: Receiver,
    /// The secret that the request gave with it.
    pub secret: Option<String>,
}

/// All the receivers that a request sets or adds.
#[derive(Default)]
pub(super) struct Resolved {
    pub attachments: Vec<Attachment>,
    pub generated_secrets: Vec<String>,
}

fn too_many() -> Error {
    Error::bad_request(format!("a watch has at most {MAX_RECEIVERS} receivers"))
}

/// Finds the receivers by name or by address, and makes one for each address that is new.
pub(super) async fn resolve(
    transaction: &mut Transaction,
    changes: &WatchChanges,
    own: &[Receiver],
) -> Result<Resolved> {
    let by_address = changes.notify.as_deref().unwrap_or_default();
    let by_name = changes.receivers.as_deref().unwrap_or_default();
    if by_address.len() + by_name.len() + changes.attach.len() > MAX_RECEIVERS {
        return Err(too_many());
    }
    let mut resolved = Resolved::default();
    for (index, new) in by_address.iter().enumerate() {
        let mut given = new.checked().map_err(|error| match by_address.len() {
            1 => error,
            _ => Error::bad_request(format!("receiver {}: {error}", index + 1)),
        })?;
        let (mut secret, secrets_before) = (given.secret.clone(), resolved.generated_secrets.len());
        let kept = own.iter().find(|receiver| receiver.has_destination_of(&given));
        let twin = match kept {
            Some(receiver) => Some(receiver_rows::find(transaction, &receiver.id).await?),
            None => receiver_rows::twin_of(transaction, &given).await?,
        };
        let receiver = match twin {
            Some(twin) => reuse(transaction, twin, given.clone(), &mut resolved.generated_secrets).await?,
            None => {
                resolved.generated_secrets.extend(given.ensure_secret()?);
                receiver_rows::insert(transaction, &mut given, new.name.is_none()).await?;
                given.clone()
            }
        };
        // Programs that give a bare address expect a secret back, and that of a receiver in use is never shown again.
        let is_repeated = resolved.attachments.iter().any(|earlier| earlier.receiver.id == receiver.id);
        if new.name.is_none() && kept.is_none() && !is_repeated && resolved.generated_secrets.len() == secrets_before {
            resolved.generated_secrets.extend(given.ensure_secret()?);
            secret = given.secret;
        }
        resolved.attachments.push(Attachment { receiver, secret });
    }
    if let Some(new) = &changes.new_receiver {
        let found = receiver_rows::find_or_add(transaction, new).await?;
        resolved.generated_secrets.extend(found.generated_secret);
        resolved.attachments.push(Attachment { receiver: found.receiver, secret: None });
    }
    for name in by_name.iter().chain(&changes.attach) {
        resolved.attachments.push(Attachment { receiver: receiver_rows::find(transaction, name).await?, secret: None });
    }
    Ok(resolved)
}

/// Giving an address again enables its receiver, unless somebody disabled it. One that is only left over from removed
/// watches starts afresh, with a secret that the caller knows.
async fn reuse(
    transaction: &mut Transaction,
    mut twin: Receiver,
    mut given: Receiver,
    generated_secrets: &mut Vec<String>,
) -> Result<Receiver> {
    let left_over = sql(AssertSqlSafe(format!(
        "SELECT 1 FROM receivers WHERE id = $1 AND implicit AND NOT EXISTS (
             SELECT 1 FROM watch_receivers JOIN watches ON watches.id = watch_id WHERE receiver_id = $1 AND {LIVE})"
    )));
    let is_made_now = twin.secret.as_ref().is_some_and(|secret| generated_secrets.contains(secret));
    if !is_made_now && left_over.bind(&twin.id).exists(&mut *transaction).await? {
        generated_secrets.extend(given.ensure_secret()?);
        let keep = sql("UPDATE watch_receivers SET secret = $2 WHERE receiver_id = $1 AND secret IS NULL");
        keep.bind(&twin.id).bind(twin.secret).run(&mut *transaction).await?;
        twin.secret = given.secret;
        let renew = sql("UPDATE receivers SET secret = $2 WHERE id = $1");
        renew.bind(&twin.id).bind(twin.secret.clone()).run(&mut *transaction).await?;
    }
    let on_purpose = sql("SELECT 1 FROM receivers WHERE id = $1 AND disabled AND disabled_on_purpose");
    if on_purpose.bind(&twin.id).exists(&mut *transaction).await? {
        return Ok(twin);
    }
    if receiver_rows::enable(transaction, &twin.id).await? {
        deliveries::restart_for_receiver(transaction, &twin.id).await?;
    }
    Ok(Receiver { disabled: false, ..twin })
}

/// Gives whether the watch lacked it.
pub(super) async fn attach(transaction: &mut Transaction, watch_id: i64, attachment: &Attachment) -> Result<bool> {
    let Attachment { receiver, secret } = attachment;
    let query = sql("DELETE FROM detached_secrets WHERE watch_id = $1 AND receiver_id = $2 RETURNING secret");
    let earlier = query.bind(watch_id).bind(&receiver.id).optional(&mut *transaction, |row| row.text("secret")).await?;
    let query = sql("INSERT INTO watch_receivers (watch_id, receiver_id, place, secret, disabled)
        VALUES ($1, $2, (SELECT coalesce(max(place), 0) + 1 FROM watch_receivers WHERE watch_id = $1), $3, FALSE)
        ON CONFLICT DO NOTHING");
    let is_new = query.bind(watch_id).bind(&receiver.id).bind(earlier).run(&mut *transaction).await? == 1;
    if secret.is_some() {
        let own_secret = secret.clone().filter(|_| *secret != receiver.secret);
        let query = sql("UPDATE watch_receivers SET secret = $3 WHERE watch_id = $1 AND receiver_id = $2");
        query.bind(watch_id).bind(&receiver.id).bind(own_secret).run(transaction).await?;
    }
    Ok(is_new)
}

/// Gives whether the watch had it. Its own secret is kept, since that is never shown again.
pub(super) async fn detach(transaction: &mut Transaction, watch_id: i64, receiver_id: &str) -> Result<bool> {
    let keep = sql("INSERT INTO detached_secrets (watch_id, receiver_id, secret)
        SELECT watch_id, receiver_id, secret FROM watch_receivers
        WHERE watch_id = $1 AND receiver_id = $2 AND secret IS NOT NULL ON CONFLICT DO NOTHING");
    keep.bind(watch_id).bind(receiver_id).run(&mut *transaction).await?;
    let query = sql("DELETE FROM watch_receivers WHERE watch_id = $1 AND receiver_id = $2");
    Ok(query.bind(watch_id).bind(receiver_id).run(transaction).await? == 1)
}

/// Makes the changes to a watch's receivers, and gives the secrets that it made up. Where one receiver takes the place
/// of another, as when an address is corrected, it takes over the undelivered alerts.
pub(super) async fn change(
    transaction: &mut Transaction,
    watch: &mut Watch,
    changes: &WatchChanges,
) -> Result<Vec<String>> {
    let Resolved { attachments, generated_secrets } = resolve(transaction, changes, &watch.notify).await?;
    if changes.notify.is_some() || changes.receivers.is_some() {
        for old in &watch.notify {
            if attachments.iter().all(|kept| kept.receiver.id != old.id) {
                detach(transaction, watch.id, &old.id).await?;
            }
        }
    }
    for name in &changes.detach {
        let receiver = receiver_rows::find(transaction, name).await?;
        detach(transaction, watch.id, &receiver.id).await?;
    }
    for attachment in &attachments {
        attach(transaction, watch.id, attachment).await?;
    }
    let before = std::mem::replace(&mut watch.notify, receivers_within_limit(transaction, watch.id).await?);

    let mut added = missing_from(&watch.notify, &before);
    for receiver in &added {
        deliveries::restart_attached(transaction, watch.id, &receiver.id).await?;
    }
    for dropped in missing_from(&before, &watch.notify) {
        let place = added.iter().position(|new| new.kind == dropped.kind).unwrap_or(0);
        let successor = (!added.is_empty()).then(|| added.remove(place).id.as_str());
        deliveries::hand_over(transaction, watch.id, &dropped.id, successor).await?;
        if changes.notify.is_some() {
            let query = sql("DELETE FROM receivers
                WHERE id = $1 AND implicit AND NOT EXISTS (SELECT 1 FROM watch_receivers WHERE receiver_id = $1)");
            query.bind(&dropped.id).run(&mut *transaction).await?;
        }
    }
    Ok(generated_secrets)
}

fn missing_from<'a>(receivers: &'a [Receiver], others: &[Receiver]) -> Vec<&'a Receiver> {
    receivers.iter().filter(|receiver| others.iter().all(|other| other.id != receiver.id)).collect()
}

pub(super) async fn watch_ids(transaction: &mut Transaction, receiver_id: &str) -> Result<Vec<i64>> {
    let query = sql("SELECT watch_id FROM watch_receivers WHERE receiver_id = $1");
    query.bind(receiver_id).all(transaction, |row| row.get("watch_id")).await
}

/// A watch's receivers after a change, which is refused if it leaves too many.
pub(super) async fn receivers_within_limit(transaction: &mut Transaction, watch_id: i64) -> Result<Vec<Receiver>> {
    let mut by_watch = receivers_of(transaction.into(), &[watch_id]).await?;
    let receivers = by_watch.remove(&watch_id).unwrap_or_default();
    if receivers.len() > MAX_RECEIVERS {
        return Err(too_many());
    }
    Ok(receivers)
}
