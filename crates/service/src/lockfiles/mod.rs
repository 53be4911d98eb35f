//! Reviews every package that an update of some lockfiles changes.

mod claims;
mod concerns;
mod facts;
mod files;
mod gaps;
mod links;
mod merge;
mod omissions;
mod release;
mod relevance;
mod review;
pub(crate) mod reviews;
mod scope;
mod several;
mod upload;

pub use self::{merge::across_archives, reviews::ReviewedUpdate, scope::Scope};
