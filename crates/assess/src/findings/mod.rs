//! What deserves attention in a release. Every rule is about what is new in it, and sees folded files too.

mod against_source;
mod assessment;
mod context;
mod differences;
mod evidence;
mod finding;
mod manual;
mod place;
mod profile;
mod published;
mod rules;
mod shrinkwrap;
mod topic;

pub use self::{
    against_source::assess_against_source,
    assessment::{Assessment, assess},
    finding::{Finding, Outcome, Rule, Severity},
    manual::Manual,
    profile::Profile,
    published::Published,
    rules::trust_change::assess_provenance,
    topic::Topic,
};
