use std::process::ExitCode;

use clap::ValueEnum;
use shipdiff_registry::{Ambient, lockfile};

use super::{
    block_on,
    gate::GateArgs,
    lock_source::read,
    progress, storage,
    terminal::{Terminal, TerminalArgs},
};
use crate::{error::Result, report, service::Service, settings::Settings};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  shipdiff lock git:main:package-lock.json package-lock.json --fail-on high")]
pub struct Args {
    /// A lockfile, or git:REV:PATH
    old: String,

    /// A lockfile, or git:REV:PATH
    new: String,

    #[arg(long, value_enum, env = "SHIPDIFF_LOCK_FORMAT", default_value_t = Format::Review)]
    format: Format,

    #[command(flatten)]
    gate: GateArgs,

    #[command(flatten)]
    terminal: TerminalArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Review,
    Json,
    /// For a comment on a pull request
    Markdown,
}

pub fn run(args: &Args, settings: &Settings) -> Result<ExitCode> {
    let policy = args.gate.policy()?;
    let (old, new) = (read(&args.old)?, read(&args.new)?);
    if new.is_empty() {
        let effect = if old.is_empty() { "" } else { ", so every package counts as removed" };
        super::warn(&format!("{} is empty or pins nothing{effect}; did the step that writes it fail?", args.new));
    }
    let changes = lockfile::compare(&old, &new);
    let mut settings = settings.clone();
    // A pull request's readers cannot follow a link to this machine.
    if !matches!(args.format, Format::Markdown) {
        settings.public_url = Some(settings.link_base(None)?);
    }
    let bar = progress::bar(Some(changes.len() as u64), "{pos}/{len} packages");
    // This runs on other people's pull requests, whose .npmrc must not decide where requests and tokens go.
    let mut report = block_on(async {
        let service = Service::open(&settings, Ambient::UserOnly).await?;
        let report = service.lock_reviews.review(changes, &|| bar.inc(1)).await;
        storage::tidy(&service.store, &settings).await;
        Ok(report)
    })?;
    bar.finish_and_clear();
    report.apply(&policy);
    super::gate::warn_of_unused(&policy);

    let terminal = Terminal::new(&args.terminal);
    terminal.show(|out| match args.format {
        Format::Review => out.write_all(report::lock::text(&report, terminal.style).as_bytes()),
        Format::Json => report::json::write(&report, out),
        Format::Markdown => out.write_all(report::markdown::lock(&report).as_bytes()),
    })?;
    Ok(ExitCode::from(u8::from(args.gate.is_met(report.outcome, report.packages.iter().flat_map(|it| &it.findings)))))
}
