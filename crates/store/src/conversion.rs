//! The part of the migration `one_of_each` that SQL cannot do, since it takes hashes, JSON and the job library.
//!
//! It runs just before that migration's SQL, on the tables as they were then. A crash between the two makes it run
//! again, which changes nothing more.

use serde::Deserialize;
use serde_json::Value;
use shipdiff_base::error::Result;
use shipdiff_domain::receiver::{Receiver, ReceiverKind};
use url::Url;

use crate::{
    attachments::{self, Attachment},
    database::{Database, Dialect, Transaction},
    json::{from_json, to_json},
    query::{Row, sql},
    receiver_rows,
    updates::ReviewQueue,
};

/// The version of the schema that it reads.
pub(super) fn schema_version(dialect: Dialect) -> i64 {
    match dialect {
        Dialect::Sqlite => 7,
        Dialect::Postgres => 5,
    }
}

pub(super) async fn convert(database: &Database) -> Result<()> {
    let mut transaction = database.begin().await?;
    share_receivers(&mut transaction).await?;
    queue_unfinished_updates(&mut transaction).await?;
    link_removals_to_their_pages(&mut transaction).await?;
    transaction.commit().await
}

/// A receiver as a watch held it, before watches shared them.
#[derive(Deserialize)]
struct OwnReceiver {
    kind: ReceiverKind,
    url: Url,
    secret: Option<String>,
    #[serde(default)]
    disabled: bool,
}

/// All watches with one kind and address come to share one receiver. Each keeps its secret, and whether it was disabled.
async fn share_receivers(transaction: &mut Transaction) -> Result<()> {
    // A list whose entries start with an id is only a copy of `watch_receivers`. Any other is the watch's own.
    let with_own_list = sql(r#"SELECT id, notify FROM watches WHERE notify LIKE '[{"kind"%'
        OR (notify = '[]' AND EXISTS (SELECT 1 FROM watch_receivers WHERE watch_id = watches.id)) ORDER BY id"#);
    let read = |row: &Row| Ok((row.get("id")?, from_json(&row.text("notify")?)?));
    for (watch_id, own_list) in with_own_list.all(&mut *transaction, read).await? {
        share_receivers_of(transaction, watch_id, own_list).await?;
    }
    Ok(())
}

async fn share_receivers_of(transaction: &mut Transaction, watch_id: i64, own_list: Vec<OwnReceiver>) -> Result<()> {
    sql("DELETE FROM watch_receivers WHERE watch_id = $1").bind(watch_id).run(&mut *transaction).await?;
    let mut addresses = Vec::new();
    for OwnReceiver { kind, url, secret, disabled } in own_list {
        let old = Receiver { id: String::new(), name: String::new(), kind, url, secret, disabled };
        let attachment = Attachment { receiver: shared_receiver(transaction, &old).await?, secret: old.secret.clone() };
        let id = &attachment.receiver.id;
        attachments::attach(transaction, watch_id, &attachment).await?;
        if old.disabled && !attachment.receiver.disabled {
            let query = sql("UPDATE watch_receivers SET disabled = TRUE WHERE watch_id = $1 AND receiver_id = $2");
            query.bind(watch_id).bind(id).run(&mut *transaction).await?;
        }
        // A delivery named only an address, and went to the watch's first receiver with it.
        if *id != old.address_id() && !addresses.contains(&old.url) {
            let query = sql("UPDATE deliveries SET receiver = $3 WHERE watch_id = $1 AND receiver = $2");
            query.bind(watch_id).bind(old.address_id()).bind(id).run(&mut *transaction).await?;
        }
        addresses.push(old.url);
    }
    Ok(())
}

async fn shared_receiver(transaction: &mut Transaction, old: &Receiver) -> Result<Receiver> {
    let Some(mut shared) = receiver_rows::twin_of(transaction, old).await? else {
        let mut receiver = old.clone();
        receiver_rows::insert(transaction, &mut receiver, true).await?;
        return Ok(receiver);
    };
    // It turns out to be disabled only for the watches so far.
    if shared.disabled && !old.disabled {
        let singly = sql("UPDATE watch_receivers SET disabled = TRUE WHERE receiver_id = $1");
        singly.bind(&shared.id).run(&mut *transaction).await?;
        sql("UPDATE receivers SET disabled = FALSE WHERE id = $1").bind(&shared.id).run(transaction).await?;
        shared.disabled = false;
    }
    Ok(shared)
}

/// No node works on these queues, so the first that serves takes their jobs over.
async fn queue_unfinished_updates(transaction: &mut Transaction) -> Result<()> {
    let unfinished =
        sql("SELECT id, is_public FROM updates WHERE report IS NULL AND error IS NULL ORDER BY created_at");
    let read = |row: &Row| Ok((row.text("id")?, row.get("is_public")?));
    for (id, is_public) in unfinished.all(&mut *transaction, read).await? {
        ReviewQueue::of_no_node(is_public).push(transaction, &id).await?;
    }
    Ok(())
}

/// A removal used to link to its package, which may be gone, or to the files that were kept.
async fn link_removals_to_their_pages(transaction: &mut Transaction) -> Result<()> {
    let removals = sql(r#"SELECT uid, event FROM events WHERE event LIKE '%"type":"release.removed"%'"#);
    let read = |row: &Row| Ok((row.text("uid")?, from_json::<Value>(&row.text("event")?)?));
    for (uid, mut event) in removals.all(&mut *transaction, read).await? {
        event["url"] = format!("/events/{uid}").into();
        sql("UPDATE events SET event = $2 WHERE uid = $1")
            .bind(uid)
            .bind(to_json(&event)?)
            .run(&mut *transaction)
            .await?;
    }
    Ok(())
}
