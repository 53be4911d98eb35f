use std::{
    io::Read,
    path::Path,
    process::{Command, ExitCode, Stdio},
};

use clap::ValueEnum;
use shipdiff_registry::{
    Ambient,
    lockfile::{self, Locked, MAX_BYTES},
};

use super::{
    block_on,
    gate::GateArgs,
    local, progress, storage,
    terminal::{Terminal, TerminalArgs},
};
use crate::{
    error::{Error, Result},
    report,
    service::Service,
    settings::Settings,
};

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
    if new.is_empty() && !old.is_empty() {
        super::warn(&format!(
            "{} pins nothing, so every package counts as removed; did the step that writes it fail?",
            args.new
        ));
    }
    let changes = lockfile::changes(&old, &new);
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

fn read(side: &str) -> Result<Vec<Locked>> {
    let unreadable = |cause| Error::bad_request(format!("{side} cannot be read: {cause}"));
    let bytes = match side.strip_prefix("git:") {
        Some(object) => from_git(object).map_err(unreadable)?,
        None => local::read_at_most(Path::new(side), MAX_BYTES as u64)?,
    };
    lockfile::parse(&bytes).map_err(unreadable)
}

fn from_git(object: &str) -> Result<Vec<u8>, String> {
    if !object.contains(':') || object.starts_with('-') {
        return Err("the form is git:REV:PATH".into());
    }
    // `cat-file` runs none of the filters that a repository can configure.
    let mut git = Command::new("git");
    git.args(["cat-file", "blob", object]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = git.spawn().map_err(|error| format!("git cannot be run: {error}"))?;
    let mut bytes = Vec::new();
    let read = child.stdout.take().map(|it| it.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
    let output = read.transpose().and_then(|_| child.wait_with_output()).map_err(|error| error.to_string())?;
    if output.status.success() || bytes.len() > MAX_BYTES {
        Ok(bytes)
    } else {
        Err(String::from_utf8_lossy(&output.stderr).trim().to_owned())
    }
}
