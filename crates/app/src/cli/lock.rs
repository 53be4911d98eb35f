use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::ValueEnum;
use shipdiff_registry::{
    Ambient,
    platform::{Machines, Platform, Python},
};
use tokio::runtime::Handle;

use super::{
    block_on,
    gate::GateArgs,
    lock_source::read,
    progress, storage,
    terminal::{Terminal, TerminalArgs},
};
use crate::{
    comparison::Depth,
    error::Result,
    report::{self, Layout, update::Document},
    service::{Scope, Service, Update},
    settings::Settings,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  shipdiff lock git:main:package-lock.json package-lock.json --fail-on high
  shipdiff lock git:main:uv.lock uv.lock --depth code --platform linux-x64 --python 3.11")]
pub struct Args {
    /// A lockfile, or git:REV:PATH
    old: String,

    /// A lockfile, or git:REV:PATH
    new: String,

    #[arg(long, value_enum, env = "SHIPDIFF_LOCK_FORMAT", default_value_t = Format::Review)]
    format: Format,

    /// Also print the changes, as one document in which what packages share stands once
    #[arg(long, env = "SHIPDIFF_LOCK_DEPTH")]
    depth: Option<Depth>,

    /// Review only what is installed on these platforms, such as linux-x64, linux-arm64-musl or darwin-arm64
    #[arg(long, env = "SHIPDIFF_PLATFORM", value_delimiter = ',', value_name = "OS-CPU[-musl]")]
    platform: Vec<Platform>,

    /// Review only the files that these versions of CPython install
    #[arg(long, env = "SHIPDIFF_PYTHON", value_delimiter = ',', value_name = "X.Y")]
    python: Vec<Python>,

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
    let machines = Machines { platforms: args.platform.clone(), pythons: args.python.clone() };
    let (old, new) = (read(&args.old, !machines.is_any())?, read(&args.new, true)?);
    if new.lockfile.entries.is_empty() {
        let effect = if old.lockfile.entries.is_empty() { "" } else { ", so every package counts as removed" };
        super::warn(&format!("{} is empty or pins nothing{effect}; did the step that writes it fail?", args.new));
    }
    let with_changes = args.depth.is_some_and(|depth| depth > Depth::Brief) && !matches!(args.format, Format::Json);
    let known = Scope::known_in(&old.lockfile);
    let scope = Scope { machines, old: old.conditions, new: new.conditions, known, with_changes };
    let changes = scope.differences(old.lockfile, &new.lockfile)?;
    let mut settings = settings.clone();
    // A pull request's readers cannot follow a link to this machine.
    if !matches!(args.format, Format::Markdown) {
        settings.public_url = Some(settings.link_base(None)?);
    }
    let bar = progress::bar(Some(changes.len() as u64), "{pos}/{len} packages");
    // This runs on other people's pull requests, whose .npmrc must not decide where requests and tokens go.
    let report = block_on(async {
        let service = Service::open(&settings, Ambient::UserOnly).await?;
        let mut update = service.lock_reviews.review(changes, &scope, &|| bar.inc(1)).await;
        bar.finish_and_clear();
        update.report.apply(&policy);
        super::gate::warn_of_unused(&policy);
        // Tidying comes last, since it may remove the comparisons that are printed.
        let shown = tokio::task::block_in_place(|| show(args, &service, &update));
        storage::tidy(&service.store, &settings).await;
        shown.map(|()| update.report)
    })?;
    Ok(ExitCode::from(u8::from(args.gate.is_met(report.outcome, report.packages.iter().flat_map(|it| &it.findings)))))
}

fn show(args: &Args, service: &Service, update: &Update) -> Result<()> {
    let (terminal, report) = (Terminal::new(&args.terminal), &update.report);
    terminal.show(|out| match (args.format, args.depth.filter(|depth| *depth > Depth::Brief)) {
        (Format::Json, _) => report::json::write(report, out),
        (Format::Review, depth) => {
            out.write_all(report::lock::text(report, terminal.style).as_bytes())?;
            let Some(depth) = depth else { return Ok(()) };
            write_changes(service, update, Layout { style: terminal.style, ..Layout::plain(depth) }, out)
        }
        (Format::Markdown, None) => out.write_all(report::markdown::lock(report).as_bytes()),
        (Format::Markdown, Some(depth)) => {
            let changes = |out: &mut dyn Write| write_changes(service, update, Layout::plain(depth), out);
            out.write_all(report::markdown::lock_with_changes(report, changes)?.as_bytes())
        }
    })
}

/// Holds one comparison at a time.
fn write_changes(service: &Service, update: &Update, layout: Layout, out: &mut dyn Write) -> io::Result<()> {
    let mut document = Document::new(layout);
    for sides in update.pairs() {
        let loading = Handle::current().block_on(service.views.load_all(sides));
        let views = loading.map_err(|error| io::Error::other(format!("{}: {error}", sides.to.file_name())))?;
        document.add(&views.stored.summary, &views, out)?;
    }
    document.finish(out)
}
