use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use clap::{ValueEnum, builder::RangedU64ValueParser};
use shipdiff_base::error::{Error, Result};
use shipdiff_comparison::depth::Depth;
use shipdiff_domain::impact::Compatibility;
use shipdiff_lockfile::Update;
use shipdiff_report::{
    excerpt::{Cursor, Excerpt, Frame, Part, Window},
    json,
    layout::Layout,
    markdown,
    sarif::{FileTexts, sarif_log},
    style::Style,
    update::Document,
    update_brief::{self, DEFAULT_MAX_BYTES, DEFAULT_MAX_USES, MIN_BYTES, Medium},
};
use shipdiff_service::{
    lockfiles::{Project, ReviewedUpdate},
    service::Service,
    settings::Settings,
};
use tokio::runtime::Handle;

use super::{
    gate::{self, GateArgs},
    git, open,
    output::how_to_go_on,
    project,
    terminal::{Terminal, TerminalArgs, warn},
    update::{UpdateArgs, texts_of},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    update: UpdateArgs,

    #[arg(long, value_enum, env = "SHIPDIFF_LOCK_FORMAT", default_value_t = Format::Review)]
    format: Format,

    /// With code or full, every package's changes follow the summary
    #[arg(long, value_enum, env = "SHIPDIFF_LOCK_DEPTH", default_value_t = Depth::Brief)]
    depth: Depth,

    /// The most to print. The least risky is left out first [default: 40000 for the summary]
    #[arg(long, env = "SHIPDIFF_MAX_BYTES", value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(MIN_BYTES as u64..))]
    max_bytes: Option<usize>,

    /// Go on where --max-bytes stopped the changes
    #[arg(long, requires = "max_bytes", overrides_with = "cursor")]
    cursor: Option<Cursor>,

    /// The folder of your code, which is checked against the update [default: the checkout, unless lockfiles are named]
    #[arg(long, value_name = "FOLDER")]
    project: Option<PathBuf>,
    /// Open the update's page in a browser: on the service at --public-url if it answers, or else served by this command
    #[arg(long)]
    open: bool,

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
    /// For code scanning
    Sarif,
}

pub fn run(args: &Args, settings: &Settings) -> Result<ExitCode> {
    if args.max_bytes.is_some() && matches!(args.format, Format::Json | Format::Sarif) {
        return Err(Error::bad_request("--max-bytes does not go with JSON or SARIF, which are never cut"));
    }
    if args.cursor.is_some() && args.depth == Depth::Brief {
        return Err(Error::bad_request("--cursor is a place in the changes, so it needs --depth code or full"));
    }
    let (policy_text, policy) = args.gate.policy_with_text()?;
    let (update, old_tree) = args.update.read(&policy)?;
    let project = read_project(args, &update)?;
    if args.open {
        if args.gate.is_set() {
            warn("--fail-on has no effect with --open");
        }
        return open::run(&args.update, update, policy_text, project, settings).map(|()| ExitCode::SUCCESS);
    }
    let files = if matches!(args.format, Format::Sarif) { texts_of(&update, &*old_tree) } else { Vec::new() };
    let (mut linked, has_links) = (settings.clone(), settings.public_url.is_some());
    // The JSON's addresses are those of a service on this machine, unless another is named.
    if matches!(args.format, Format::Json) {
        linked.public_url = Some(settings.link_base(None)?);
    }
    args.update.review(update, &linked, &policy, args.depth > Depth::Brief, project, |service, update| {
        gate::warn_of_unused(&policy);
        show(args, service, update, &files, has_links)?;
        let findings = update.report.packages.iter().flat_map(|package| &package.findings);
        // Code that could not be read at all must not pass for code that does not break.
        let may_be_broken =
            update.report.compatibility == Compatibility::Breaks || update.report.project_files.is_none();
        let is_met = args.gate.is_met(update.report.outcome, findings) || (args.gate.stops_breaks() && may_be_broken);
        Ok(ExitCode::from(u8::from(is_met)))
    })
}

fn read_project(args: &Args, update: &Update) -> Result<Option<Project>> {
    let ecosystems = project::ecosystems_of(update);
    match &args.project {
        Some(folder) => project::read_named(folder, &ecosystems).map(Some),
        None if !args.update.names_files() => Ok(git::root().ok().map(|root| project::read(&root, &ecosystems))),
        None if args.gate.stops_breaks() => {
            Err(Error::bad_request("--fail-on breaking needs your code").with_hint("add --project FOLDER"))
        }
        None => Ok(None),
    }
}

fn show(args: &Args, service: &Service, update: &ReviewedUpdate, files: &[FileTexts], has_links: bool) -> Result<()> {
    let (terminal, report) = (Terminal::new(&args.terminal), &update.report);
    if let Some(max_bytes) = args.max_bytes.filter(|_| args.depth > Depth::Brief) {
        let part = part(args, service, update, has_links, Window { max_bytes, cursor: args.cursor })?;
        return terminal.show(|out| out.write_all(part.text.as_bytes()));
    }
    let max_bytes = args.max_bytes.unwrap_or(DEFAULT_MAX_BYTES);
    let brief = |medium| {
        update_brief::write(report, update_brief::Options { medium, max_bytes, max_uses: DEFAULT_MAX_USES, has_links })
    };
    terminal.show(|out| match (args.format, args.depth) {
        (Format::Json, _) => json::write(report, out),
        (Format::Sarif, _) => json::write(&sarif_log(report, files), out),
        (Format::Review, Depth::Brief) => out.write_all(brief(Medium::Terminal(terminal.style)).as_bytes()),
        (Format::Review, depth) => {
            out.write_all(brief(Medium::Terminal(terminal.style)).as_bytes())?;
            write_changes(service, update, Layout { style: terminal.style, ..Layout::plain(depth) }, out)
        }
        (Format::Markdown, Depth::Brief) => out.write_all(brief(Medium::Markdown).as_bytes()),
        (Format::Markdown, depth) => {
            let changes = |out: &mut dyn Write| write_changes(service, update, Layout::plain(depth), out);
            out.write_all(markdown::with_changes(brief(Medium::Markdown), changes)?.as_bytes())
        }
    })
}

/// The brief and the changes within one limit. The brief comes first, and later parts go without it.
fn part(args: &Args, service: &Service, update: &ReviewedUpdate, has_links: bool, window: Window) -> Result<Part> {
    let (medium, frame) = match args.format {
        Format::Markdown => (Medium::Markdown, Frame::Details("The changes")),
        _ => (Medium::Terminal(Style::Plain), Frame::None),
    };
    let max_bytes = window.max_bytes.saturating_sub(Excerpt::closing_bytes(&how_to_go_on));
    let brief = update_brief::write(
        &update.report,
        update_brief::Options { medium, max_bytes, max_uses: DEFAULT_MAX_USES, has_links },
    );
    let text = window.collect(|out| write_changes(service, update, Layout::plain(args.depth), out))?;
    Excerpt { lead: &brief, ..Excerpt::new(&text, frame, &how_to_go_on) }.part(window)
}

/// Holds one comparison at a time.
fn write_changes(service: &Service, update: &ReviewedUpdate, layout: Layout, out: &mut dyn Write) -> io::Result<()> {
    let mut document = Document::new(layout);
    for sides in update.pairs() {
        let loading = Handle::current().block_on(service.views.load_all(sides));
        let views = loading.map_err(|error| io::Error::other(format!("{}: {error}", sides.to.file_name())))?;
        document.add(&views.stored.summary, &views, out)?;
    }
    document.finish(out)
}
