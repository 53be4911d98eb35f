//! Tests of the built binary, against a registry on loopback.

mod bots;
mod cli;
mod findings;
mod isolation;
mod layers;
mod limits;
mod lock_gate;
mod lock_installers;
mod lockfiles;
mod manifests;
mod nodes;
mod operations;
mod pypi;
mod queries;
mod reference_pages;
mod registry;
mod server;
mod settings;
mod store;
mod support;
mod texts;
mod watches;
