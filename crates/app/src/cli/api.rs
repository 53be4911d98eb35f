//! `shipdiff api`.

use std::process::ExitCode;

use clap::ValueEnum;
use shipdiff_archive::Ecosystem;
use shipdiff_base::error::{ErrorKind, Result};
use shipdiff_comparison::{api::ApiReport, side::Side};
use shipdiff_model::Version;
use shipdiff_registry::PackageId;
use shipdiff_report::{api, json, style::printable};
use shipdiff_service::{listings::Freshness, settings::Settings};
use shipdiff_surface::report::{Breaking, Status};
use shipdiff_worker::job::Task;

use super::{
    analyser::{Analyser, Question},
    local::Reading,
    open_service::OpenService,
    sides,
    terminal::{Terminal, TerminalArgs, note},
};

#[derive(clap::Args)]
pub struct Args {
    /// A release, archive or folder, as for `diff`
    from: String,
    /// The other one. Without it, FROM is compared with the release before it
    to: Vec<String>,
    /// Only these modules or dotted names. A path inside an npm package, such as uuid/v4, is compared only if it is named here
    #[arg(last = true, value_name = "NAME")]
    names: Vec<String>,
    #[arg(long, value_enum, default_value_t = Format::Review)]
    format: Format,
    /// Exit with 1 for any breaking change, or if the version number is too small a step or is taken. Both also fail if the API cannot be compared
    #[arg(long, value_name = "WHAT")]
    fail_on: Option<Gate>,
    /// Read a local folder as `npm pack` would, without running its scripts
    #[arg(long, env = "SHIPDIFF_PACKED", value_parser = clap::builder::BoolishValueParser::new())]
    packed: bool,
    /// The registry of a name without a prefix, or the kind of a local archive: npm or pypi [default: guessed]
    #[arg(long, env = "SHIPDIFF_ECOSYSTEM")]
    ecosystem: Option<Ecosystem>,
    #[command(flatten)]
    terminal: TerminalArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Review,
    Json,
    Markdown,
}

#[derive(Clone, Copy, ValueEnum)]
enum Gate {
    /// A change surely breaks some use
    Breaking,
    /// The version's step is too small or it is taken, or an entry point or import leads to no file
    Version,
}

pub fn run(args: &Args, settings: &Settings) -> Result<ExitCode> {
    let mut analyser = Analyser::start(settings);
    let reading =
        Reading { ecosystem: args.ecosystem, limits: settings.limits(), with_digest: true, is_packed: args.packed };
    let (pair, published) = sides::read(&args.from, &args.to, reading, settings)?;
    let question = Question { task: Task::Api { names: args.names.clone() }, decode: |records| records.parse() };
    let mut report: ApiReport = analyser.answer(question, &pair, published.as_ref())?;
    drop(analyser);
    if let Some(published) = &published {
        let open = &published.open;
        open.runtime.block_on(open.service.api_reports.add_notes_of_sdist(&mut report, &published.archives.to));
    }

    let mut faults = args.fail_on.map(|gate| faults(gate, &report)).unwrap_or_default();
    let is_to_be_published = published.is_none() && !sides::is_local(&args.from) && args.from != "none";
    if matches!(args.fail_on, Some(Gate::Version)) && is_to_be_published && is_published(&report.to, settings)? {
        faults.push(format!("{} {} is already published", report.to.name, report.to.version));
    }
    let terminal = Terminal::new(&args.terminal);
    terminal.show(|out| match args.format {
        Format::Review => out.write_all(api::text::report(&report, terminal.style).as_bytes()),
        Format::Json => json::write(&report, out),
        Format::Markdown => out.write_all(api::markdown::report(&report, settings.public_url.as_ref()).as_bytes()),
    })?;
    faults.iter().for_each(|fault| note(&format!("failed: {}", printable(fault))));
    Ok(ExitCode::from(u8::from(!faults.is_empty())))
}

fn faults(gate: Gate, report: &ApiReport) -> Vec<String> {
    let mut faults = Vec::new();
    if report.api.status == Status::Unavailable && report.from.files > 0 {
        faults.push("the API could not be compared".to_owned());
    }
    match gate {
        Gate::Breaking if report.api.changes.iter().any(|change| change.breaking == Breaking::Yes) => {
            faults.push("there are breaking changes".to_owned());
        }
        Gate::Breaking => {}
        Gate::Version => {
            let [old, new] = [&report.from, &report.to].map(|side| Version::parse(side.ecosystem, &side.version));
            if old.is_valid() && new < old {
                faults.push(format!("{} is lower than {}", report.to.version, report.from.version));
            }
            faults.extend(api::advice(report));
            faults.extend(report.unresolved.iter().map(|unresolved| unresolved.describe()));
        }
    }
    faults
}

fn is_published(local: &Side, settings: &Settings) -> Result<bool> {
    let (package, open) = (PackageId::new(local.ecosystem, &local.name)?, OpenService::open(settings)?);
    match open.runtime.block_on(open.service.listings.get(&package, Freshness::Now)) {
        Ok(listing) => {
            Ok(listing.releases.iter().any(|release| package.is_same_version(&release.version, &local.version)))
        }
        Err(error) if error.kind == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
    }
}
