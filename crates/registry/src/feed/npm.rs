//! npm's replication feed, which can only be polled.

use serde::{Deserialize, de::DeserializeOwned};
use url::Url;

use super::{Changes, Feed};
use crate::{Error, http::off_thread};

const PAGE_SIZE: usize = 1000;

#[derive(Deserialize)]
struct Root {
    update_seq: i64,
}

#[derive(Deserialize)]
struct Page {
    results: Vec<Entry>,
    last_seq: Option<i64>,
}

#[derive(Deserialize)]
struct Entry {
    seq: i64,
    id: String,
}

/// The public feed gives it at its root. A CouchDB that replicates it gives it at its database.
pub(super) async fn head(feed: &Feed) -> Result<i64, Error> {
    let root = feed.url.join("..").unwrap_or_else(|_| feed.url.clone());
    let answer: Root = match get(feed, root).await {
        Err(Error::BadReply { .. } | Error::Status { status: 404, .. }) => get(feed, feed.url.clone()).await?,
        answer => answer?,
    };
    Ok(answer.update_seq)
}

pub(super) async fn changes_after(feed: &Feed, serial: i64) -> Result<Changes, Error> {
    let mut url = feed.url.clone();
    url.set_path(&format!("{}_changes", feed.url.path()));
    url.set_query(Some(&format!("since={serial}&limit={PAGE_SIZE}")));
    let page: Page = get(feed, url).await?;
    let entries = page.results.into_iter().map(|entry| (entry.seq, entry.id)).collect();
    let changes = Changes::new(feed.ecosystem, entries, PAGE_SIZE);
    Ok(Changes { last_serial: changes.last_serial.or(page.last_seq), ..changes })
}

async fn get<T: DeserializeOwned + Send + 'static>(feed: &Feed, url: Url) -> Result<T, Error> {
    let reply = feed.ask(url, "application/json", None).await?;
    off_thread(move || serde_json::from_slice(&reply.decoded()?).map_err(|error| reply.unreadable(error))).await
}
