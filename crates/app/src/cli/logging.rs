use std::io::{self, BufWriter, IsTerminal};

use clap::ValueEnum;
use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

/// Lines past these are dropped, so that a log that nobody reads cannot stall the service.
const MAX_WAITING_LINES: usize = 16_384;

#[derive(clap::Args)]
#[command(next_help_heading = "Logging")]
pub struct LogArgs {
    /// [default: text on a terminal, else json]
    #[arg(long, env = "SHIPDIFF_LOG_FORMAT", value_name = "FORMAT")]
    log_format: Option<Format>,

    /// off, error, warn, info or debug
    #[arg(long, env = "SHIPDIFF_LOG_LEVEL", default_value = "info", value_name = "LEVEL")]
    log_level: LevelFilter,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl LogArgs {
    /// Logs to standard error. Dropping the guard writes out what is still waiting.
    pub fn start(&self) -> WorkerGuard {
        let is_terminal = io::stderr().is_terminal();
        let writer = NonBlockingBuilder::default().buffered_lines_limit(MAX_WAITING_LINES);
        let (writer, guard) = writer.finish(BufWriter::with_capacity(64 << 10, io::stderr()));
        let log = fmt::layer().with_writer(writer).with_target(false);
        let log = match self.log_format.unwrap_or(if is_terminal { Format::Text } else { Format::Json }) {
            Format::Text => log.with_ansi(is_terminal).boxed(),
            Format::Json => log.json().flatten_event(true).with_span_list(false).boxed(),
        };
        // The libraries' failures reach us as errors, and their own lines could hold an address with its secret.
        let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), self.log_level);
        tracing_subscriber::registry().with(ours).with(log).init();
        guard
    }
}
