//! How long events and deliveries are kept.

use std::time::Duration;

use shipdiff_base::error::Result;
use shipdiff_store::handle::Store;

const USUAL_FOR_EVENTS: Duration = Duration::from_secs(365 * 86_400);

#[derive(clap::Args, Clone)]
pub(super) struct Retention {
    /// How long an event is kept, or `forever` [default: 365d, but for ever for those that 0.1.0 stored]
    #[arg(long, env = "SHIPDIFF_KEEP_EVENTS_FOR", value_name = "DURATION", value_parser = duration_or_forever)]
    keep_events_for: Option<Duration>,

    /// How long a delivery is kept after it has succeeded or been given up, or `forever`
    #[arg(long, env = "SHIPDIFF_KEEP_DELIVERIES_FOR", default_value = "90d", value_name = "DURATION", value_parser = duration_or_forever)]
    keep_deliveries_for: Duration,
}

fn duration_or_forever(text: &str) -> Result<Duration, humantime::DurationError> {
    if text == "forever" { Ok(Duration::MAX) } else { humantime::parse_duration(text) }
}

impl Retention {
    pub async fn enforce(&self, store: &Store) -> Result<()> {
        store.forget_removed_watches().await?;
        store.forget_deliveries(self.keep_deliveries_for).await?;
        // What was stored under the promise of "for ever" goes only when someone asks for that.
        store.forget_events(self.keep_events_for.unwrap_or(USUAL_FOR_EVENTS), self.keep_events_for.is_some()).await
    }
}
