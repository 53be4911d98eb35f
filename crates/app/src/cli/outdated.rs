//! `shipdiff outdated`.

use std::env::consts::{ARCH, OS};

use clap::ValueEnum;
use shipdiff_base::error::{Error, Result};
use shipdiff_domain::typed;
use shipdiff_lockfile::Direct;
use shipdiff_model::platform::{Machines, Platform, Python};
use shipdiff_registry::{Ambient, PackageId, Wanted};
use shipdiff_report::{
    json,
    update_brief::{DEFAULT_MAX_USES, Medium, Options, write_outdated},
};
use shipdiff_service::{
    lockfiles::{Inquiry, Scope},
    service::Service,
    settings::Settings,
};

use super::{
    locked::Locks,
    progress, project,
    runtime::block_on,
    storage,
    terminal::{Terminal, TerminalArgs, warn},
};

/// A comment on a forge may not be longer.
const MAX_MARKDOWN_BYTES: usize = 60_000;

#[derive(clap::Args)]
pub struct Args {
    /// Only these dependencies, in detail. A version, tag or range after @ takes the place of the newest
    #[arg(value_name = "NAME[@SPEC]")]
    names: Vec<String>,
    #[arg(long, value_enum, default_value_t = Format::Review)]
    format: Format,
    /// Review the files that these platforms install [default: this machine's]
    #[arg(long, env = "SHIPDIFF_PLATFORM", value_delimiter = ',', value_name = "OS-CPU[-musl]")]
    platform: Vec<Platform>,
    /// Review only the files that these versions of CPython install
    #[arg(long, env = "SHIPDIFF_PYTHON", value_delimiter = ',', value_name = "X.Y")]
    python: Vec<Python>,
    #[command(flatten)]
    terminal: TerminalArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Review,
    Json,
    Markdown,
}

pub fn run(args: &Args, settings: &Settings) -> Result<()> {
    let locks = Locks::find()?;
    let inquiry = inquiry(&locks, &args.names)?;
    let ecosystems: Vec<_> = inquiry.dependencies.iter().map(|(direct, _)| direct.locked.package.ecosystem).collect();
    let mut machines = Machines { platforms: args.platform.clone(), pythons: args.python.clone() };
    if machines.platforms.is_empty() {
        machines.platforms.extend(format!("{OS}-{ARCH}").parse::<Platform>());
    }
    let mut project = project::read(&locks.root, &ecosystems);
    project.is_before_update = true;
    let scope = Scope { machines, project: Some(project), root: Some(locks.root), ..Scope::default() };
    let bar = progress::bar(Some(0), "{pos}/{len} listings and releases");
    let on_progress = |found: usize, done: usize| {
        bar.inc_length(found as u64);
        bar.inc(done as u64);
    };
    // As in `lock`, the project's .npmrc must not decide where requests and tokens go.
    let outdated = block_on(async {
        let service = Service::open(settings, Ambient::UserOnly).await?;
        let outdated = service.lock_reviews.outdated(&inquiry, &scope, &on_progress).await;
        bar.finish_and_clear();
        storage::tidy(&service.store, settings).await;
        outdated
    })?;
    let terminal = Terminal::new(&args.terminal);
    let text = |medium, max_bytes| {
        let max_uses = if inquiry.is_detailed { usize::MAX } else { DEFAULT_MAX_USES };
        write_outdated(
            &outdated,
            inquiry.is_detailed,
            Options { medium, max_bytes, max_uses, has_links: settings.public_url.is_some() },
        )
    };
    terminal.show(|out| match args.format {
        Format::Review => out.write_all(text(Medium::Terminal(terminal.style), usize::MAX / 2).as_bytes()),
        Format::Markdown => out.write_all(text(Medium::Markdown, MAX_MARKDOWN_BYTES).as_bytes()),
        Format::Json => json::write(&outdated, out),
    })
}

fn inquiry(locks: &Locks, names: &[String]) -> Result<Inquiry> {
    let mut inquiry = Inquiry { dependencies: Vec::new(), known: Default::default(), is_detailed: !names.is_empty() };
    let (mut unmatched, mut faults): (Vec<_>, Vec<_>) = (names.iter().collect(), Vec::new());
    for contents in locks.contents() {
        let Ok(contents) = contents.map_err(|fault| faults.push(fault)) else { continue };
        inquiry.known.extend(contents.known);
        for direct in contents.direct {
            let named = names.iter().find_map(|name| Some((name, asked_of(name, &direct)?)));
            unmatched.retain(|name| named.as_ref().is_none_or(|(matched, _)| matched != name));
            if names.is_empty() || named.is_some() {
                inquiry.dependencies.push((direct, named.and_then(|(_, asked)| asked)));
            }
        }
    }
    if let Some(fault) = faults.first().filter(|_| inquiry.known.is_empty()) {
        return Err(Error::bad_request(fault.clone()));
    }
    faults.iter().for_each(|fault| warn(fault));
    match unmatched.first() {
        Some(name) => Err(Error::bad_request(format!("{name} is no direct dependency of this project"))
            .with_hint("`shipdiff outdated` lists them")),
        None => Ok(inquiry),
    }
}

/// If the argument names this dependency, the version that it asks for, if any.
fn asked_of(argument: &str, direct: &Direct) -> Option<Option<Wanted>> {
    let package = &direct.locked.package;
    let text = argument.strip_prefix(&format!("{}:", package.ecosystem)).unwrap_or(argument);
    let version_start = text.match_indices(['@', '=', '<', '>']).map(|(at, _)| at).find(|at| *at > 0);
    let (name, spec) = text.split_at(version_start.unwrap_or(text.len()));
    let is_meant = PackageId::new(package.ecosystem, name).is_ok_and(|id| id.name == package.name);
    is_meant.then(|| (!spec.is_empty()).then(|| typed::wanted(package.ecosystem, spec.trim_start_matches('@'))))
}
