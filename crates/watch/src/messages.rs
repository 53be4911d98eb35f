//! An event as each kind of receiver takes it. In none can package text format, link or mention anyone.

use serde_json::json;
use shipdiff_base::clock;
use shipdiff_domain::{
    event::{Event, EventType},
    receiver::{Receiver, ReceiverKind},
};
use shipdiff_report::style::printable;
use standardwebhooks::{HEADER_WEBHOOK_ID, HEADER_WEBHOOK_SIGNATURE, HEADER_WEBHOOK_TIMESTAMP, Webhook};
use url::Url;

const MAX_DETAILS: usize = 8;
/// Slack takes 3,000 characters in a block, even after escaping, and Discord 2,000 in all.
const MAX_CHARS: usize = 1200;

pub(super) struct Message {
    pub url: Url,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

#[derive(Debug, thiserror::Error)]
#[error("its secret is not valid")]
pub(super) struct InvalidSecret;

pub(super) fn message(event: &Event, receiver: &Receiver) -> Result<Message, InvalidSecret> {
    let mut message = Message { url: receiver.url.clone(), headers: Vec::new(), body: String::new() };
    match receiver.kind {
        ReceiverKind::Webhook => {
            message.body = json!({"type": event.r#type, "timestamp": event.timestamp, "data": event}).to_string();
            let (id, now) = (format!("msg_{}", event.uid), clock::now() / 1000);
            let signer = Webhook::new(receiver.secret.as_deref().unwrap_or_default());
            let signature =
                signer.and_then(|it| it.sign(&id, now, message.body.as_bytes())).map_err(|_| InvalidSecret)?;
            message.headers = vec![
                (HEADER_WEBHOOK_ID, id),
                (HEADER_WEBHOOK_TIMESTAMP, now.to_string()),
                (HEADER_WEBHOOK_SIGNATURE, signature),
            ];
        }
        ReceiverKind::Slack => {
            let escape = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            let text: String = escape(&summary(event)).chars().take(2900).collect();
            let label = match event.r#type {
                EventType::Removed => "See what was kept",
                _ if event.url.ends_with(&event.page()) => "See the event",
                _ => "Read the diff",
            };
            let link = json!({"type": "mrkdwn", "verbatim": true, "text": format!("<{}|{label}>", escape(&event.url))});
            let blocks = json!([{"type": "section", "text": {"type": "plain_text", "emoji": false, "text": text}}, {"type": "section", "text": link}]);
            message.body = json!({"text": format!("{text}\n{}", escape(&event.url)), "mrkdwn": false, "unfurl_links": false, "blocks": blocks}).to_string();
        }
        ReceiverKind::Discord => {
            // Without `wait`, Discord answers 204 to a message that it then drops.
            message.url.query_pairs_mut().append_pair("wait", "true");
            let link = if event.url.len() < 700 { format!("<{}>", event.url) } else { String::new() };
            let content = format!("```\n{}\n```{link}", summary(event).replace('`', "'"));
            message.body = json!({"content": content, "allowed_mentions": {"parse": []}, "flags": 4}).to_string();
        }
    }
    Ok(message)
}

fn summary(event: &Event) -> String {
    let more = event.details().count().checked_sub(MAX_DETAILS + 1).map(|it| format!("and {} more", it + 1));
    let lines = [event.title()].into_iter().chain(event.details().take(MAX_DETAILS)).chain(more);
    let lines: Vec<String> = lines.map(|it| printable(&it).chars().take(250).collect()).collect();
    // Discord counts UTF-16 units.
    lines
        .join("\n")
        .chars()
        .scan(0, |units, c| {
            Some(c).filter(|_| {
                *units += c.len_utf16();
                *units <= MAX_CHARS
            })
        })
        .collect()
}
