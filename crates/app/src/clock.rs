//! Times as they are stored: milliseconds since 1970.

use std::time::Duration;

use chrono::{DateTime, SecondsFormat, Utc};

pub fn now() -> i64 {
    Utc::now().timestamp_millis()
}

pub fn after(wait: Duration) -> i64 {
    now().saturating_add(wait.as_millis().try_into().unwrap_or(i64::MAX))
}

pub fn rfc3339(time: i64) -> String {
    DateTime::from_timestamp_millis(time).unwrap_or_default().to_rfc3339_opts(SecondsFormat::Secs, true)
}
