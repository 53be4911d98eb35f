//! The places where code touches the world, and what each function sets running.

mod describe;
mod edges;
pub(crate) mod literals;
pub(crate) mod scan;
pub(crate) mod scanned;
pub(crate) mod shell;
pub(crate) mod site;

pub use self::site::{Site, SiteKey, SiteRole};
