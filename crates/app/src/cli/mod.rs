//! The command line.

mod diff;
mod gate;
mod local;
mod lock;
mod progress;
mod serve;
mod sides;
mod terminal;
mod watch;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use shipdiff_archive::ByteSize;

use crate::{
    error::{Error, Result},
    isolation,
    report::printable,
    settings::Settings,
    store::Store,
};

/// Shows what changed between two published versions of an npm or PyPI package
#[derive(Parser)]
#[command(version, after_help = "Exit status: 0 done, 1 --fail-on was met, 2 error.")]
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
    /// Review every package that differs between two lockfiles
    Lock(lock::Args),
    /// Serve the pages and the JSON API, and run the watches
    Serve(serve::Args),
    /// Manage watches, which review each new release of a package
    #[command(subcommand)]
    Watch(watch::Command),
    /// Manage downloaded archives and stored results
    #[command(subcommand)]
    Cache(CacheCommand),
}

#[derive(Subcommand)]
enum CacheCommand {
    /// Remove them all, but for the evidence of recent events
    Clean,
}

pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|it| it == isolation::WORKER_COMMAND) {
        return isolation::work();
    }
    let Cli { command, settings } = Cli::parse();
    let outcome = match command {
        Command::Diff(args) => diff::run(&args, &settings),
        Command::Lock(args) => lock::run(&args, &settings),
        Command::Serve(args) => serve::run(args, &settings).map(|()| ExitCode::SUCCESS),
        Command::Watch(command) => watch::run(command, &settings).map(|()| ExitCode::SUCCESS),
        Command::Cache(CacheCommand::Clean) => clean(&settings).map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {}", printable(&error.message));
        error.hint.iter().for_each(|hint| eprintln!("hint: {}", printable(hint)));
        ExitCode::from(2)
    })
}

fn clean(settings: &Settings) -> Result<()> {
    let freed = block_on(async { Store::open(&settings.data_dir()?).await?.clean().await })?;
    println!("Freed {}.", ByteSize(freed));
    Ok(())
}

/// Starts the runtime. Commands that need no registry never do.
fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Runtime::new().map_err(|error| Error::internal("the runtime cannot start", error))?;
    let outcome = runtime.block_on(work);
    // A request that nobody waits for any more must not delay the exit.
    runtime.shutdown_background();
    outcome
}

fn warn(message: &str) {
    eprintln!("warning: {}", printable(message));
}
