//! Times as they are stored: milliseconds since 1970.

use std::time::Duration;

use chrono::{DateTime, NaiveDateTime, SecondsFormat, Utc};

pub fn now() -> i64 {
    Utc::now().timestamp_millis()
}

pub fn after(wait: Duration) -> i64 {
    now().saturating_add(wait.as_millis().try_into().unwrap_or(i64::MAX))
}

/// Zero for a time that is still to come, as after the clock was set back or on a node whose clock is behind.
pub fn since(time: i64) -> Duration {
    Duration::from_millis(now().saturating_sub(time).try_into().unwrap_or(0))
}

pub fn rfc3339(time: i64) -> String {
    DateTime::from_timestamp_millis(time).unwrap_or_default().to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// Some registries leave out the zone, and mean UTC.
pub fn parse(text: &str) -> Option<i64> {
    let zoned = DateTime::parse_from_rfc3339(text).map(|time| time.to_utc());
    Some(zoned.or_else(|_| text.parse::<NaiveDateTime>().map(|time| time.and_utc())).ok()?.timestamp_millis())
}
