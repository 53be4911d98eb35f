//! Reviews every package that an update of some lockfiles changes.

mod claims;
mod concerns;
mod facts;
mod files;
mod forwarding;
mod gaps;
mod impact;
mod links;
mod merge;
mod omissions;
mod outdated;
mod project;
mod release;
mod relevance;
mod review;
pub(crate) mod reviews;
mod scope;
mod several;
mod upload;
mod uses;

pub use self::{
    merge::across_archives,
    outdated::Inquiry,
    project::{Owner, Project},
    reviews::ReviewedUpdate,
    scope::Scope,
};
