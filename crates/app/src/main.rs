//! The command line and the service. Both ask [`service`] for releases and [`comparison`] for what differs.
//!
//! The modules are in layers, and none imports one above it. `tests/layers.rs` lists them, and holds that.

mod address;
mod blocking;
mod cli;
mod clock;
mod comparison;
mod domain;
mod error;
mod http;
mod isolation;
mod metrics;
mod plural;
mod policy;
mod provenance;
mod report;
mod secret;
mod service;
mod settings;
mod store;
mod typed;
mod watch;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
