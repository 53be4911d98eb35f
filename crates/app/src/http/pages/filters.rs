//! What templates use to put text and times into words for people.

use std::fmt::Display;

use askama::{
    Values,
    filters::{Html, Safe, escape},
};
use chrono::DateTime;
use shipdiff_assess::findings::Rule;
use shipdiff_report::style::printable;

use super::spans::code_spans;

/// Package text, with its invisible characters drawn. The template still escapes it.
#[askama::filter_fn]
pub fn drawn(text: impl Display, _: &dyn Values) -> askama::Result<String> {
    Ok(printable(&text.to_string()).into_owned())
}

/// A finding's message, with what its rule quotes set as code. The package's own backticks stay.
#[askama::filter_fn]
pub fn stated_by(message: impl Display, _: &dyn Values, rule: &Rule) -> askama::Result<Safe<String>> {
    let (message, mut html, mut done) = (message.to_string(), String::new(), 0);
    for span in code_spans(*rule, &message) {
        html += &escaped(&message[done..span.start - 1]);
        done = span.end + 1;
        html += &format!("<code>{}</code>", escaped(&message[span]));
    }
    Ok(Safe(html + &escaped(&message[done..])))
}

/// One of our messages, with what it puts between backticks set as code. It is not for free text from a package.
#[askama::filter_fn]
pub fn prose(text: impl Display, _: &dyn Values) -> askama::Result<Safe<String>> {
    Ok(Safe(with_code(&text.to_string())))
}

/// A message that stands alone: like `prose`, with a capital and a full stop.
#[askama::filter_fn]
pub fn sentence(text: impl Display, _: &dyn Values) -> askama::Result<Safe<String>> {
    let text = text.to_string();
    let text = if starts_with_a_name(&text) { text } else { capitalised(&text) };
    let stop = if text.ends_with(['.', '?', '!']) { "" } else { "." };
    Ok(Safe(with_code(&text) + stop))
}

/// A name from the JSON, such as `no-findings`, as words.
#[askama::filter_fn]
pub fn words(name: impl Display, _: &dyn Values) -> askama::Result<String> {
    Ok(capitalised(&name.to_string().replace(['-', '_', '.'], " ")))
}

/// An RFC 3339 time. A script turns it into "5 minutes ago", or the reader's own date.
#[askama::filter_fn]
pub fn when(time: impl Display, _: &dyn Values) -> askama::Result<Safe<String>> {
    let time = time.to_string();
    Ok(Safe(match DateTime::parse_from_rfc3339(&time) {
        Ok(time) => {
            format!("<time datetime=\"{}\">{}</time>", time.to_rfc3339(), time.to_utc().format("%-d %b %Y, %H:%M UTC"))
        }
        Err(_) => escaped(&time),
    }))
}

/// Whether a message starts with a package, a file or an address, whose case matters: "left-pad has no version 9".
fn starts_with_a_name(message: &str) -> bool {
    let mut words = message.split(' ');
    let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let is_subject = matches!(second, "has" | "is") || second.starts_with(|c: char| c.is_ascii_digit());
    !first.chars().all(char::is_alphabetic)
        || (is_subject && !matches!(first, "it" | "that" | "there" | "this" | "nothing"))
}

fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// A backtick without a partner is package text, and stays.
fn with_code(text: &str) -> String {
    let (mut html, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('`')
        && let Some((code, after)) = after.split_once('`')
    {
        html += &format!("{}<code>{}</code>", escaped(before), escaped(code));
        rest = after;
    }
    html + &escaped(rest)
}

pub(super) fn escaped(text: &str) -> String {
    let Ok(html) = escape(printable(text), Html);
    html.to_string()
}
