//! Finds, adds and enables single receivers.

use shipdiff_base::error::{Error, Result};
use shipdiff_domain::receiver::{NewReceiver, Receiver, ReceiverKind};

use crate::{
    database::Transaction,
    json::from_word,
    query::{Row, sql},
};

pub(super) fn receiver_of(row: &Row) -> Result<Receiver> {
    Ok(Receiver {
        id: row.get("id")?,
        name: row.get("name")?,
        kind: from_word(&row.text("kind")?)?,
        url: row.text("url")?.parse().map_err(|error| Error::internal("a stored address is invalid", error))?,
        secret: row.get("secret")?,
        disabled: row.get("disabled")?,
    })
}

pub(super) fn unknown(id_or_name: &str) -> Error {
    Error::not_found(format!("there is no receiver `{id_or_name}`"))
}

async fn with_id(transaction: &mut Transaction, id: &str) -> Result<Option<Receiver>> {
    sql("SELECT * FROM receivers WHERE id = $1").bind(id).optional(transaction, receiver_of).await
}

async fn with_name(transaction: &mut Transaction, name: &str) -> Result<Option<Receiver>> {
    let query = sql("SELECT * FROM receivers WHERE lower(name) = lower($1)");
    query.bind(name.trim()).optional(transaction, receiver_of).await
}

pub(super) async fn find(transaction: &mut Transaction, id_or_name: &str) -> Result<Receiver> {
    match with_id(transaction, id_or_name).await? {
        Some(receiver) => Ok(receiver),
        None => with_name(transaction, id_or_name).await?.ok_or_else(|| unknown(id_or_name)),
    }
}

/// The stored receiver of the same kind and address.
pub(super) async fn twin_of(transaction: &mut Transaction, receiver: &Receiver) -> Result<Option<Receiver>> {
    let query = sql("SELECT * FROM receivers WHERE url = $1 AND kind = $2 ORDER BY disabled, id LIMIT 1");
    query.bind(receiver.url.as_str()).bind(receiver.kind.to_string()).optional(transaction, receiver_of).await
}

pub(super) async fn check_name_is_free(transaction: &mut Transaction, receiver: &Receiver) -> Result<()> {
    match with_name(transaction, &receiver.name).await? {
        Some(other) if other.id != receiver.id => {
            Err(Error::bad_request(format!("there is a receiver named `{}` already", other.name)))
        }
        _ => Ok(()),
    }
}

async fn free_name(transaction: &mut Transaction, kind: ReceiverKind) -> Result<String> {
    let query = sql("SELECT count(*) AS taken FROM receivers WHERE kind = $1").bind(kind.to_string());
    let mut number: i64 = query.one(&mut *transaction, |row| row.get("taken")).await?;
    loop {
        number += 1;
        let name = format!("{} {number}", kind.title());
        if with_name(transaction, &name).await?.is_none() {
            return Ok(name);
        }
    }
}

/// Gives it an id, and a name if it has none.
pub(super) async fn insert(transaction: &mut Transaction, receiver: &mut Receiver, is_implicit: bool) -> Result<()> {
    receiver.id = receiver.address_id();
    while with_id(transaction, &receiver.id).await?.is_some() {
        receiver.id = format!("{:012x}", fastrand::u64(..1 << 48));
    }
    if receiver.name.is_empty() {
        receiver.name = free_name(transaction, receiver.kind).await?;
    }
    check_name_is_free(transaction, receiver).await?;
    let query = sql(
        "INSERT INTO receivers (id, name, kind, url, secret, disabled, implicit) VALUES ($1, $2, $3, $4, $5, $6, $7)",
    );
    let query = query.bind(&receiver.id).bind(&receiver.name).bind(receiver.kind.to_string());
    let query = query.bind(receiver.url.as_str()).bind(receiver.secret.clone()).bind(receiver.disabled);
    query.bind(is_implicit).run(transaction).await.map(drop)
}

pub(super) struct Found {
    pub receiver: Receiver,
    pub is_new: bool,
    pub generated_secret: Option<String>,
}

/// Asking twice adds it once.
pub(super) async fn find_or_add(transaction: &mut Transaction, new: &NewReceiver) -> Result<Found> {
    let mut receiver = new.checked()?;
    if receiver.secret.is_some() && receiver.kind != ReceiverKind::Webhook {
        return Err(Error::bad_request(format!("a {} receiver has no secret", receiver.kind.title())));
    }
    if let Some(twin) = twin_of(transaction, &receiver).await? {
        let has_other_name = new.name.is_some() && receiver.name != twin.name;
        if has_other_name || (receiver.secret.is_some() && receiver.secret != twin.secret) {
            return Err(Error::bad_request(format!("the receiver `{}` has that address already", twin.name)));
        }
        return Ok(Found { receiver: twin, is_new: false, generated_secret: None });
    }
    let generated_secret = receiver.ensure_secret()?;
    insert(transaction, &mut receiver, false).await?;
    Ok(Found { receiver, is_new: true, generated_secret })
}

/// Enables it for all its watches. Gives whether it was disabled for any.
pub(super) async fn enable(transaction: &mut Transaction, id: &str) -> Result<bool> {
    let whole = sql("UPDATE receivers SET disabled = FALSE, disabled_on_purpose = FALSE WHERE id = $1 AND disabled");
    let singly = sql("UPDATE watch_receivers SET disabled = FALSE WHERE receiver_id = $1 AND disabled");
    Ok(whole.bind(id).run(&mut *transaction).await? + singly.bind(id).run(transaction).await? > 0)
}
