//! Tests of the built binary, against a registry on loopback.

mod bots;
mod cli;
mod examples;
mod faults;
mod findings;
mod interruptions;
mod isolation;
mod layers;
mod limits;
mod local_sides;
mod lockfiles;
mod manifests;
mod nodes;
mod operations;
mod packer_quirks;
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
