//! Finds where a project uses packages, without a look at any of them.
//!
//! ```text
//! import httpx                       Import httpx
//! client = httpx.Client(proxies=p)   └ Member Client ─ Call (proxies)
//! client.get(url)                                      └ Member get ─ Call (1 by position)
//! ```
//!
//! Each step of that tree is a [`Route`], and each line that takes one is a [`Place`]. Routes hold names, and no code.

mod arguments;
mod imports;
mod model;
mod places;
mod routes;
mod sources;
mod tracer;

pub use self::{
    model::{Argument, Arguments, Import, Literal, Place, Route, RouteId, Step, Unread, Usage},
    places::usage,
    sources::{Language, is_setting},
};
