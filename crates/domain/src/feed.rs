//! How well a registry's feed is being followed.

use std::time::Duration;

use shipdiff_archive::Ecosystem;
use shipdiff_base::clock;

pub struct FeedStatus {
    pub ecosystem: Ecosystem,
    /// When it was last read to its end, or else when reading began.
    pub caught_up_at: i64,
    pub last_change_at: Option<i64>,
    pub next_read_at: i64,
    pub last_error: Option<String>,
    /// The packages that it has named and that are still to be polled, and the releases that are still to be reviewed.
    pub backlog: i64,
    pub backlog_since: Option<i64>,
    /// How many of the packages that it has named cannot be polled, and why for one of them.
    pub failing: i64,
    pub failure: Option<String>,
}

impl FeedStatus {
    /// Whatever the feed had said this long ago has been dealt with.
    pub fn lag(&self) -> Duration {
        clock::since(self.backlog_since.map_or(self.caught_up_at, |since| since.min(self.caught_up_at)))
    }
}

pub fn needs_feed(ecosystem: Ecosystem) -> String {
    format!("a pattern needs the registry's feed: run the service with `--{ecosystem}-feed URL`")
}
