//! Receivers, which watches share.

use shipdiff_base::error::Result;
use shipdiff_domain::receiver::{NewReceiver, Receiver, ReceiverChanges, ReceiverStatus, SavedReceiver};
use sqlx::AssertSqlSafe;

use crate::{
    attachments,
    database::Transaction,
    deliveries::{self, LISTED},
    handle::Store,
    json::from_word,
    query::{Row, sql},
    receiver_rows::{Found, check_name_is_free, enable, find, find_or_add, unknown},
    watch_rows::LIVE,
};

fn status_of(row: &Row) -> Result<ReceiverStatus> {
    Ok(ReceiverStatus {
        id: row.get("id")?,
        name: row.get("name")?,
        kind: from_word(&row.text("kind")?)?,
        disabled: row.get("disabled")?,
        watches: row.get("watches")?,
        own_secrets: row.get("own_secrets")?,
        disabled_watches: row.get("disabled_watches")?,
        undelivered: row.get("undelivered")?,
    })
}

/// Of one receiver, or of all.
async fn statuses(transaction: &mut Transaction, id: Option<&str>) -> Result<Vec<ReceiverStatus>> {
    let uses = format!(
        "SELECT count(*) FROM watch_receivers link JOIN watches ON watches.id = link.watch_id
         WHERE link.receiver_id = receivers.id AND {LIVE}"
    );
    let query = sql(AssertSqlSafe(format!(
        "SELECT id, name, kind, disabled, ({uses}) AS watches, ({uses} AND link.secret IS NOT NULL) AS own_secrets,
         ({uses} AND link.disabled) AS disabled_watches,
         (SELECT count(*) FROM deliveries WHERE receiver = receivers.id AND {LISTED}) AS undelivered
         FROM receivers WHERE $1 = '' OR id = $1 ORDER BY lower(name)"
    )));
    query.bind(id.unwrap_or_default()).all(transaction, status_of).await
}

async fn status(transaction: &mut Transaction, id: &str) -> Result<ReceiverStatus> {
    statuses(transaction, Some(id)).await?.pop().ok_or_else(|| unknown(id))
}

impl Store {
    pub async fn receivers(&self) -> Result<Vec<ReceiverStatus>> {
        statuses(&mut self.database.snapshot().await?, None).await
    }

    pub async fn receiver(&self, id_or_name: &str) -> Result<Receiver> {
        find(&mut self.database.snapshot().await?, id_or_name).await
    }

    pub async fn receiver_status(&self, id_or_name: &str) -> Result<ReceiverStatus> {
        let mut snapshot = self.database.snapshot().await?;
        let receiver = find(&mut snapshot, id_or_name).await?;
        status(&mut snapshot, &receiver.id).await
    }

    /// Asking twice adds it once.
    pub async fn add_receiver(&self, new: &NewReceiver) -> Result<SavedReceiver> {
        let mut transaction = self.database.begin().await?;
        let Found { receiver, is_new, generated_secret } = find_or_add(&mut transaction, new).await?;
        let receiver = status(&mut transaction, &receiver.id).await?;
        transaction.commit().await?;
        Ok(SavedReceiver { receiver, changed: is_new, resent: 0, generated_secret })
    }

    /// After a change that may have mended it, its undelivered alerts are sent again.
    pub async fn change_receiver(&self, id_or_name: &str, changes: &ReceiverChanges) -> Result<SavedReceiver> {
        let mut transaction = self.database.begin().await?;
        let before = find(&mut transaction, id_or_name).await?;
        let mut after = before.clone();
        let generated_secret = after.change(changes)?;
        check_name_is_free(&mut transaction, &after).await?;

        let mut may_be_mended = !after.has_destination_of(&before) || after.secret != before.secret;
        if changes.enables() {
            may_be_mended |= enable(&mut transaction, &after.id).await?;
        }
        if changes.disabled == Some(true) {
            let query = sql("UPDATE receivers SET disabled_on_purpose = TRUE WHERE id = $1");
            query.bind(&after.id).run(&mut transaction).await?;
        }
        if changes.sets_secret() {
            sql("DELETE FROM detached_secrets WHERE receiver_id = $1").bind(&after.id).run(&mut transaction).await?;
            let query = sql("UPDATE watch_receivers SET secret = NULL WHERE receiver_id = $1 AND secret IS NOT NULL");
            may_be_mended |= query.bind(&after.id).run(&mut transaction).await? > 0;
        }
        let changed = may_be_mended || after != before;
        if changed {
            let query = sql("UPDATE receivers SET name = $2, kind = $3, url = $4, secret = $5, disabled = $6,
                implicit = FALSE WHERE id = $1");
            let query = query.bind(&after.id).bind(&after.name).bind(after.kind.to_string()).bind(after.url.as_str());
            query.bind(after.secret.clone()).bind(after.disabled).run(&mut transaction).await?;
        }
        let mut resent = 0;
        if may_be_mended && !after.disabled {
            resent = deliveries::restart_for_receiver(&mut transaction, &after.id).await?;
        }
        let receiver = status(&mut transaction, &after.id).await?;
        transaction.commit().await?;
        Ok(SavedReceiver { receiver, changed, resent, generated_secret })
    }

    /// For one that has answered that it is gone. If its address has been corrected since, it stays enabled.
    pub async fn disable_receiver(&self, receiver: &Receiver) -> Result<()> {
        let mut transaction = self.database.begin().await?;
        let query = sql("UPDATE receivers SET disabled = TRUE WHERE id = $1 AND url = $2 AND NOT disabled");
        query.bind(&receiver.id).bind(receiver.url.as_str()).run(&mut transaction).await?;
        transaction.commit().await
    }

    /// Takes it off its watches. Its undelivered alerts go to their watches' other receivers, or else stay listed.
    pub async fn remove_receiver(&self, id_or_name: &str) -> Result<()> {
        let mut transaction = self.database.begin().await?;
        let id = find(&mut transaction, id_or_name).await?.id;
        for watch_id in attachments::watch_ids(&mut transaction, &id).await? {
            attachments::detach(&mut transaction, watch_id, &id).await?;
        }
        let waiting =
            sql("SELECT DISTINCT watch_id FROM deliveries WHERE receiver = $1 AND status <> 'delivered'").bind(&id);
        for watch_id in waiting.all(&mut transaction, |row| row.get("watch_id")).await? {
            deliveries::hand_over(&mut transaction, watch_id, &id, None).await?;
        }
        sql("DELETE FROM receivers WHERE id = $1").bind(&id).run(&mut transaction).await?;
        transaction.commit().await
    }
}
