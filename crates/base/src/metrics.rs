//! What this process counts, for Prometheus. No label holds anything that a client or a package chose.

use std::sync::LazyLock;

use prometheus::{
    Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry,
    TextEncoder, core::Collector,
};

const SECONDS: [f64; 9] = [0.001, 0.005, 0.025, 0.1, 0.5, 1.0, 2.5, 10.0, 30.0];

pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| Metrics::new().expect("the names are valid and distinct"));

pub struct Metrics {
    registry: Registry,
    pub requests: IntCounterVec,
    pub request_seconds: HistogramVec,
    pub downloads: IntCounter,
    pub downloaded_bytes: IntCounter,
    pub computation_seconds: Histogram,
    pub queued: IntGauge,
    pub reserved_bytes: IntGaugeVec,
    pub stored_bytes: IntGaugeVec,
    pub evicted_bytes: IntCounter,
    pub polls: IntCounterVec,
    pub events: IntCounter,
    pub deliveries: IntCounterVec,
    pub due_jobs: IntGauge,
    pub feed_lag: IntGaugeVec,
    pub feed_silence: IntGaugeVec,
    pub feed_backlog: IntGaugeVec,
}

impl Metrics {
    fn new() -> prometheus::Result<Self> {
        fn add<M: Collector + Clone + 'static>(to: &Registry, metric: prometheus::Result<M>) -> prometheus::Result<M> {
            metric.and_then(|it| to.register(Box::new(it.clone())).map(|()| it))
        }
        let registry = Registry::new_custom(Some("shipdiff".into()), None)?;
        let counter = |name, help| add(&registry, IntCounter::new(name, help));
        let counters = |name, help, labels| add(&registry, IntCounterVec::new(Opts::new(name, help), labels));
        let gauge = |name, help| add(&registry, IntGauge::new(name, help));
        let gauges = |name, help, label| add(&registry, IntGaugeVec::new(Opts::new(name, help), &[label]));
        let seconds = |name: &str, help: &str| HistogramOpts::new(name, help).buckets(SECONDS.into());
        let request_seconds = seconds("http_request_duration_seconds", "Time until a response starts.");
        let computation_seconds = seconds("computation_duration_seconds", "Time to make a result from its archives.");
        Ok(Self {
            requests: counters("http_requests_total", "Requests answered.", &["route", "status"][..])?,
            request_seconds: add(&registry, HistogramVec::new(request_seconds, &["route"]))?,
            downloads: counter("downloads_total", "Archives downloaded.")?,
            downloaded_bytes: counter("downloaded_bytes_total", "The size of the archives downloaded.")?,
            computation_seconds: add(&registry, Histogram::with_opts(computation_seconds))?,
            queued: gauge("queued_comparisons", "Cold comparisons that are waiting or running.")?,
            reserved_bytes: gauges("memory_reserved_bytes", "What is reserved of each share of the budget.", "share")?,
            stored_bytes: gauges("stored_bytes", "The size of the blobs when they were last listed.", "kind")?,
            evicted_bytes: counter("evicted_bytes_total", "The size of the blobs evicted.")?,
            polls: counters("polls_total", "Polls of a registry for a watch.", &["result"])?,
            events: counter("events_total", "Events recorded.")?,
            deliveries: counters("deliveries_total", "Attempts to deliver an event.", &["result"])?,
            due_jobs: gauge("due_jobs", "Reviews and deliveries that are due or running, on all nodes.")?,
            feed_lag: gauges(
                "feed_lag_seconds",
                "How long ago all that a feed had said was last dealt with.",
                "ecosystem",
            )?,
            feed_silence: gauges("feed_silence_seconds", "How long ago a feed last gave a change.", "ecosystem")?,
            feed_backlog: gauges(
                "feed_backlog",
                "Packages and releases that wait to be polled or reviewed.",
                "ecosystem",
            )?,
            registry,
        })
    }

    pub fn text(&self) -> String {
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }
}

pub fn count_result(counters: &IntCounterVec, is_ok: bool) {
    counters.with_label_values(&[if is_ok { "ok" } else { "failed" }]).inc();
}
