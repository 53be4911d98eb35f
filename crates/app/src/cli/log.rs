//! `shipdiff log`.

use std::num::NonZeroUsize;

use clap::{ValueEnum, builder::NonEmptyStringValueParser};
use shipdiff_archive::Ecosystem;
use shipdiff_base::error::Result;
use shipdiff_comparison::probe::{Detail, Probe};
use shipdiff_domain::{
    log::EntryStatus,
    typed::{self, Meaning},
};
use shipdiff_registry::{PackageId, Wanted};
use shipdiff_report::{json, log};
use shipdiff_service::{
    history::{Range, usual_limit},
    listings::Freshness,
    settings::Settings,
};

use super::{
    locked::Locks,
    open_service::OpenService,
    terminal::{Terminal, TerminalArgs},
};

#[derive(clap::Args)]
pub struct Args {
    /// A package, and the releases after FROM up to TO. Either may be left out
    #[arg(value_name = "NAME[@FROM..TO]")]
    range: String,
    /// Only releases that change these files, folders or patterns
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<String>,
    /// Only releases that change how often a file holds this text
    #[arg(short = 'S', value_name = "TEXT", allow_hyphen_values = true, value_parser = NonEmptyStringValueParser::new())]
    text: Option<String>,
    /// Only releases that change this module or dotted name of the API
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// Show each release's changes to those files
    #[arg(short, long)]
    patch: bool,
    /// List prereleases too
    #[arg(long)]
    prereleases: bool,
    /// Look at this many releases [default: 20, or 100 with FROM]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    #[arg(long, value_enum, default_value_t = Format::Review)]
    format: Format,
    /// The registry of a name without a prefix: npm or pypi [default: guessed]
    #[arg(long, env = "SHIPDIFF_ECOSYSTEM")]
    ecosystem: Option<Ecosystem>,
    #[command(flatten)]
    terminal: TerminalArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Review,
    Json,
    Markdown,
}

pub fn run(args: &Args, settings: &Settings) -> Result<()> {
    let Meaning { package, from, to } = typed::meaning(&args.range, args.ecosystem)?;
    let range = Range {
        from: unlocked(from.map(|from| from.version), &package)?,
        // The tag may be behind the newest release, and then `1.0..` would hide some.
        to: unlocked(to.filter(|_| !args.range.ends_with("..")), &package)?,
        has_prereleases: args.prereleases,
    };
    let detail = if args.patch { Detail::Patch } else { Detail::Nothing };
    let probe = Probe { paths: args.paths.clone(), text: args.text.clone(), name: args.name.clone(), detail };
    let limit = args.limit.map_or(usual_limit(&range), NonZeroUsize::get);
    let next = |to: &str| {
        let from = range.from.as_ref().map(Wanted::to_string).unwrap_or_default();
        format!("{}:{}@{from}..{to}", package.ecosystem, package.name)
    };

    let open = OpenService::open(settings)?;
    let (histories, terminal) = (&open.service.histories, Terminal::new(&args.terminal));
    let span = open.runtime.block_on(histories.span(&package, &range, Freshness::Now))?;
    let mut reader = histories.read(&span, &probe, limit);
    if args.format == Format::Json {
        let page = open.runtime.block_on(reader.page(None, next))?;
        return terminal.show(|out| json::write(&page, out));
    }

    let width = span.versions().iter().take(limit).map(String::len).max().unwrap_or(0);
    let mut failure = Ok(());
    terminal.show(|out| {
        let mut touching = 0;
        let ending = loop {
            let entry = match open.runtime.block_on(reader.next()) {
                Ok(Some(entry)) => entry,
                Ok(None) => break reader.finish(next),
                Err(error) => break Err(error),
            };
            touching += usize::from(entry.status == EntryStatus::Compared);
            match args.format {
                Format::Markdown => log::write_markdown(&entry, settings.public_url.as_ref(), out)?,
                _ => log::write_text(&entry, width, terminal.style, out)?,
            }
            out.flush()?;
        };
        let Ok(ending) = ending.map_err(|error| failure = Err(error)) else { return Ok(()) };
        writeln!(out, "\n{}", log::tally(&ending, probe.narrows().then_some(touching)))?;
        log::way_on(&ending, args.format == Format::Markdown).map_or(Ok(()), |way_on| writeln!(out, "{way_on}"))
    })?;
    failure
}

fn unlocked(end: Option<Wanted>, package: &PackageId) -> Result<Option<Wanted>> {
    end.map(|end| Locks::resolve(end, package)).transpose()
}
