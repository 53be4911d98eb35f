//! The command line.

mod accept;
mod analyser;
mod api;
mod checkout;
mod clone;
mod diff;
mod disk;
mod events;
mod gate;
mod git;
mod help;
mod local;
mod lock;
mod locked;
mod log;
mod logging;
mod mcp;
mod named_file;
mod open;
mod open_service;
mod outdated;
mod output;
mod packed;
mod progress;
mod project;
mod ready;
mod receiver;
mod release_files;
mod runtime;
mod serve;
mod sides;
mod source;
mod storage;
mod terminal;
mod trees;
mod update;
mod variables;
mod watch;
mod watch_selection;

use std::{path::PathBuf, process::ExitCode};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use shipdiff_base::error::Result;
use shipdiff_report::style::printable;
use shipdiff_service::settings::Settings;
use shipdiff_worker::{attempts, child, messages::WORKER_COMMAND};

use self::variables::without_empty_variables;

/// Shows what changed between two published versions of an npm or PyPI package
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Subcommand)]
enum Command {
    /// Compare two releases, archives or folders
    Diff(diff::Args),
    /// List what changed in a package's API, and what its release notes say
    Api(api::Args),
    /// List a package's releases, or find those that changed a file, a text or a name
    Log(log::Args),
    /// Compare a release with its repository
    Source(source::Args),
    /// Review a change of lockfile: whether you can trust it, and which of your lines it breaks
    Lock(lock::Args),
    /// List the newer releases of this project's dependencies, and which of its lines each would break
    Outdated(outdated::Args),
    /// Accept an update's findings, by writing them into a policy file
    Accept(accept::Args),
    /// Serve the pages and the JSON API, and run the watches
    Serve(serve::Args),
    /// Offer reviews to an agent, as an MCP server on standard input and output
    Mcp(mcp::Args),
    /// Manage watches, which review each new release of a package
    #[command(subcommand)]
    Watch(watch::Command),
    /// Manage receivers, to which watches send their alerts
    #[command(subcommand)]
    Receiver(receiver::Command),
    /// Manage downloaded archives and stored results
    #[command(subcommand)]
    Cache(CacheCommand),
    /// Copy this installation's watches, events, updates and archives into a new data folder. The service may keep running
    Backup {
        /// The new folder
        folder: PathBuf,
    },
    /// Copy a backup or any other data folder into this installation, which may be on PostgreSQL and S3
    Restore {
        /// The backup
        folder: PathBuf,
    },
    /// Exit with 0 if the service on this machine is ready
    Ready(ready::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
enum CacheCommand {
    /// Remove them all, except the archives that watches keep for recent events
    Clean,
}

pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|it| it == WORKER_COMMAND) {
        return child::work();
    }
    let matches = without_empty_variables(help::laid_out(Cli::command(), "")).get_matches();
    let Cli { command, settings } = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let done = |()| ExitCode::SUCCESS;
    let outcome = match command {
        Command::Diff(args) => diff::run(&args, &settings),
        Command::Api(args) => api::run(&args, &settings),
        Command::Log(args) => log::run(&args, &settings).map(done),
        Command::Source(args) => source::run(&args, &settings),
        Command::Lock(args) => {
            lock::run(&args, &settings).and_then(|status| attempts::check_uninterrupted().map(|()| status))
        }
        Command::Outdated(args) => {
            outdated::run(&args, &settings).and_then(|()| attempts::check_uninterrupted()).map(done)
        }
        Command::Accept(args) => accept::run(&args, &settings).map(done),
        Command::Serve(args) => serve::run(args, &settings).map(done),
        Command::Mcp(args) => mcp::run(args, &settings).map(done),
        Command::Watch(command) => watch::run(command, &settings).map(done),
        Command::Receiver(command) => receiver::run(command, &settings).map(done),
        Command::Cache(CacheCommand::Clean) => storage::clean(&settings).map(done),
        Command::Backup { folder } => storage::backup(&folder, &settings).map(done),
        Command::Restore { folder } => storage::restore(&folder, &settings).map(done),
        Command::Ready(args) => ready::run(&args).map(done),
        Command::Completions { shell } => completions(shell).map(done),
    };
    outcome.unwrap_or_else(|error| {
        terminal::note(&format!("error: {}", printable(&error.message)));
        if let Some(hint) = &error.hint {
            terminal::note(&format!("hint: {}", printable(hint)));
        }
        ExitCode::from(2)
    })
}

fn completions(shell: clap_complete::Shell) -> Result<()> {
    // The generator panics if it cannot write, as after `| head`.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_BIN_NAME"), &mut script);
    terminal::plain(|out| out.write_all(&script))
}
