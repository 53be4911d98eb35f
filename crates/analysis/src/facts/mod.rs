//! What is known of a file's contents. Each fact is worked out when it is first asked for, and is keyed by content, so
//! a file is parsed once however many views, folds, rules, copies and releases have it.

pub(crate) mod classify;
pub(crate) mod code;
mod guard;
mod loaded;
mod not_script;
pub(crate) mod parsed_map;
pub(crate) mod store;
pub(crate) mod table;

pub use self::{
    classify::{is_json, may_hide_a_script},
    code::Code,
    guard::Guard,
    parsed_map::ParsedMap,
    store::Facts,
};
