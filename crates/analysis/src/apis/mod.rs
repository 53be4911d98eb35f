//! Which functions touch the world, and what each of their arguments is for.
//!
//! The standard libraries and the runtimes are known by name. Any other library is known by the shape of its call, as a
//! `post` of a URL is.

pub(crate) mod names;
pub(crate) mod signature;
pub(crate) mod table;

pub use self::table::is_network_api;
