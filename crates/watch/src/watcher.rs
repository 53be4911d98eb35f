//! What polls, announcements and deliveries share.

use std::{sync::Arc, time::Duration};

use shipdiff_archive::Ecosystem;
use shipdiff_base::error::Result;
use shipdiff_registry::{Registries, feed::Feed};
use shipdiff_service::service::Service;
use url::Url;

use crate::{
    pace::{Lanes, Pace},
    retention::Retention,
    sender::Sender,
};

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Watching")]
pub struct WatchSettings {
    /// The most polls a second to one registry
    #[arg(long, env = "SHIPDIFF_POLL_RATE", default_value_t = 50, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    pub(super) poll_rate: u32,

    /// How long a new archive that cannot be fetched is retried, before its event goes out as incomplete
    #[arg(long, env = "SHIPDIFF_RETRY_ARCHIVES_FOR", default_value = "30m", value_name = "DURATION", value_parser = humantime::parse_duration)]
    pub(super) retry_archives_for: Duration,

    /// How long a whole package must stay missing before it counts as removed, and not as an outage
    #[arg(long, env = "SHIPDIFF_CONFIRM_REMOVAL_AFTER", default_value = "15m", value_name = "DURATION", value_parser = humantime::parse_duration)]
    pub(super) confirm_removal_after: Duration,

    /// How long an event's archives are exempt from cleaning
    #[arg(long, env = "SHIPDIFF_KEEP_EVIDENCE_FOR", default_value = "90d", value_name = "DURATION", value_parser = humantime::parse_duration)]
    pub(super) keep_evidence_for: Duration,

    #[command(flatten)]
    pub(super) retention: Retention,
}

pub struct Watcher {
    pub service: Arc<Service>,
    /// Where the links in events lead.
    pub base_url: Url,
    pub(super) settings: WatchSettings,
    /// These try once: the scheduler does the backing off, within its rate.
    pub(super) registries: Registries,
    pub(super) feeds: Vec<Feed>,
    pub sender: Sender,
    pub(super) pace: Pace,
    pub(super) lanes: Lanes,
}

impl Watcher {
    pub fn new(service: Arc<Service>, settings: WatchSettings, base_url: Url) -> Result<Arc<Self>> {
        let usual = service.budget.bound(service.settings.registries(service.ambient)?);
        let trying_once = shipdiff_registry::Settings { attempts: 1, ..usual };
        let mut feeds = Vec::new();
        for ecosystem in Ecosystem::ALL {
            if let Some(address) = service.settings.feed(ecosystem) {
                feeds.push(Feed::new(ecosystem, address, &trying_once)?);
            }
        }
        let registries = Registries::new(trying_once);
        let (sender, pace, lanes) = (Sender::new(base_url.clone()), Default::default(), Default::default());
        Ok(Arc::new(Self { service, base_url, settings, registries, feeds, sender, pace, lanes }))
    }

    pub(super) fn feed(&self, ecosystem: Ecosystem) -> Option<&Feed> {
        self.feeds.iter().find(|feed| feed.ecosystem == ecosystem)
    }
}
