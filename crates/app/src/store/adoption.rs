//! Takes in the watches of older releases, each of which held its own receivers.
//!
//! This is no migration, because a node of such a release may go on writing them until it is replaced. All watches with
//! one kind and address come to share one receiver, and each keeps its secret and whether it was disabled.

use super::{
    Store,
    attachments::{self, Attachment},
    database::Transaction,
    receivers, sql,
    watches::watch_of,
};
use crate::{
    domain::{Receiver, Watch},
    error::Result,
};

/// An older release writes no ids.
const WRITTEN_BY_OLDER_RELEASES: &str = r#"SELECT *, FALSE AS source FROM watches WHERE notify LIKE '[{"kind"%'
    OR (notify = '[]' AND EXISTS (SELECT 1 FROM watch_receivers WHERE watch_id = watches.id)) ORDER BY id"#;

impl Store {
    /// Writes only if there are any.
    pub async fn adopt_older_watches(&self) -> Result<()> {
        if sql(WRITTEN_BY_OLDER_RELEASES).exists(&self.database).await? {
            self.begin_on_watches().await?.commit().await?;
        }
        Ok(())
    }

    /// Starts a transaction in which every watch's receivers are on record.
    pub(super) async fn begin_on_watches(&self) -> Result<Transaction> {
        let mut transaction = self.database.begin().await?;
        for watch in sql(WRITTEN_BY_OLDER_RELEASES).all(&mut transaction, watch_of).await? {
            adopt(&mut transaction, watch).await?;
        }
        Ok(transaction)
    }
}

async fn adopt(transaction: &mut Transaction, watch: Watch) -> Result<()> {
    sql("DELETE FROM watch_receivers WHERE watch_id = $1").bind(watch.id).run(&mut *transaction).await?;
    let mut addresses = Vec::new();
    for old in watch.notify {
        let attachment = Attachment { receiver: shared_receiver(transaction, &old).await?, secret: old.secret.clone() };
        let id = &attachment.receiver.id;
        attachments::attach(transaction, watch.id, &attachment).await?;
        if old.disabled && !attachment.receiver.disabled {
            let query = sql("UPDATE watch_receivers SET disabled = TRUE WHERE watch_id = $1 AND receiver_id = $2");
            query.bind(watch.id).bind(id).run(&mut *transaction).await?;
        }
        // A delivery named only an address, and went to the watch's first receiver with it.
        if *id != old.address_id() && !addresses.contains(&old.url) {
            let query = sql("UPDATE deliveries SET receiver = $3 WHERE watch_id = $1 AND receiver = $2");
            query.bind(watch.id).bind(old.address_id()).bind(id).run(&mut *transaction).await?;
        }
        addresses.push(old.url);
    }
    attachments::copy_to_watch(transaction, watch.id).await.map(drop)
}

async fn shared_receiver(transaction: &mut Transaction, old: &Receiver) -> Result<Receiver> {
    let Some(mut shared) = receivers::twin_of(transaction, old).await? else {
        let mut receiver = Receiver { name: String::new(), ..old.clone() };
        receivers::insert(transaction, &mut receiver, true).await?;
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
