//! Tests of the built binary, against a registry on loopback.

mod bots;
mod cli;
mod findings;
mod isolation;
mod lockfiles;
mod pypi;
mod reference_pages;
mod registry;
mod server;
mod support;
mod watches;
