//! A reader for each format, which gives its entries.

pub mod bun;
pub mod deno;
pub mod npm;
mod pip_syntax;
pub mod pipenv;
pub mod pnpm;
pub mod python;
mod python_source;
pub mod requirements;
mod uv_markers;
pub mod yarn;
