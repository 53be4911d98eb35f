//! PyPI's journal, which it serves only by XML-RPC. Its RSS feed holds too few entries to follow.

use std::time::Duration;

use roxmltree::{Document, Node};

use super::{Changes, Feed};
use crate::{
    Error,
    http::{Reply, off_thread, shown},
};

const PAGE_SIZE: usize = 50_000;

/// PyPI counts its limit by the minute.
const RATE_LIMIT_PAUSE: Duration = Duration::from_secs(60);
const MAX_FAULT_CHARS: usize = 200;

pub(super) async fn head(feed: &Feed) -> Result<i64, Error> {
    call(feed, "changelog_last_serial", "", integer).await
}

pub(super) async fn changes_after(feed: &Feed, serial: i64) -> Result<Changes, Error> {
    let parameter = format!("<param><value><int>{serial}</int></value></param>");
    let entries =
        call(feed, "changelog_since_serial", &parameter, |rows| items(rows)?.into_iter().map(entry).collect());
    Ok(Changes::new(feed.ecosystem, entries.await?, PAGE_SIZE))
}

/// A row is the name, the version, the time, the action and the serial.
fn entry(row: Node) -> Option<(i64, String)> {
    let fields = items(row)?;
    Some((integer(*fields.get(4)?)?, scalar(fields[0]).to_owned()))
}

/// `read` is given the answer's `<value>`.
async fn call<T: Send + 'static>(
    feed: &Feed,
    method: &str,
    parameters: &str,
    read: fn(Node) -> Option<T>,
) -> Result<T, Error> {
    let body = format!(
        "<?xml version=\"1.0\"?>\n<methodCall><methodName>{method}</methodName><params>{parameters}</params></methodCall>"
    );
    let reply = feed.ask(feed.url_without_slash(), "text/xml", Some(&body)).await?;
    off_thread(move || {
        let bytes = reply.decoded()?;
        // A publisher's text may hold control characters, which XML forbids. One such row must not block the journal.
        let text = String::from_utf8_lossy(&bytes).replace(|c: char| c.is_control() || c >= '\u{fffe}', " ");
        let document = Document::parse(&text).map_err(|error| reply.unreadable(error))?;
        if let Some(fault) = document.root_element().children().find(|node| node.has_tag_name("fault")) {
            return Err(failure(fault, &reply));
        }
        let value = document.descendants().find(|node| node.has_tag_name("value"));
        value.and_then(read).ok_or_else(|| reply.unreadable("it is not an answer of PyPI's journal"))
    })
    .await
}

/// A rate limit comes as a fault, with the status 200.
fn failure(fault: Node, reply: &Reply) -> Error {
    let texts = fault.descendants().filter(|node| node.has_tag_name("value")).map(scalar);
    let message = texts.max_by_key(|text| text.len()).unwrap_or_default();
    if message.contains("TooManyRequests") {
        let stated = message.split("reset in ").nth(1).and_then(|rest| rest.split(' ').next()?.parse::<u16>().ok());
        let pause = stated.map_or(RATE_LIMIT_PAUSE, |seconds| Duration::from_secs(seconds.into()));
        return Error::RateLimited { url: shown(&reply.url), retry_after: Some(pause) };
    }
    reply.unreadable(format!("it is the fault `{}`", message.chars().take(MAX_FAULT_CHARS).collect::<String>()))
}

fn items<'a, 'text>(value: Node<'a, 'text>) -> Option<Vec<Node<'a, 'text>>> {
    let data = value.first_element_child().filter(|node| node.has_tag_name("array"))?.first_element_child()?;
    Some(data.children().filter(Node::is_element).collect())
}

/// A value without a type is a string.
fn scalar<'a>(value: Node<'a, '_>) -> &'a str {
    value.first_element_child().unwrap_or(value).text().unwrap_or_default().trim()
}

fn integer(value: Node) -> Option<i64> {
    scalar(value).parse().ok()
}
