//! Analyses one release by itself: its modules, what loads them, and where they touch the world.
//!
//! Every query is lazy, and its answer depends on the release alone: not on a second release, on who asked first, or on
//! the number of threads. What depends only on contents is kept in [`facts::Facts`], which releases share.

pub mod addresses;
pub mod apis;
pub mod capabilities;
pub mod commands;
mod decoders;
mod display;
pub mod facts;
pub mod graph;
pub mod id;
pub mod kinds;
pub mod manifest;
pub mod maps;
pub mod members;
pub mod modules;
pub mod native;
pub mod notes;
pub mod parallel;
mod reader;
mod reads;
pub mod record;
pub mod release;
mod resolve;
mod secret_paths;
pub mod sites;
pub mod values;
pub mod whole;
pub mod words;

pub use self::resolve::way::{Way, is_relative};
