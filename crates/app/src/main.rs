//! The command line and the service. Both ask [`service`] for releases and [`comparison`] for what differs.

mod address;
mod cli;
mod clock;
mod comparison;
mod error;
mod http;
mod isolation;
mod metrics;
mod policy;
mod report;
mod service;
mod settings;
mod store;
mod watch;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
