//! One file for each rule: why it matters, an example, its evidence and its check.

mod archive_ambiguity;
mod build_script;
mod entry_point;
mod hidden_code;
mod hidden_target;
mod install_script;
mod manifest_mismatch;
mod new_binary;
pub(super) mod new_capability;
mod new_dependency;
mod new_effect;
mod new_host;
pub(crate) mod not_analysed;
pub(crate) mod not_in_source;
mod obfuscated_code;
mod payload_run;
mod record_mismatch;
mod secret_sent;
mod secret_shipped;
mod source_mismatch;
mod startup_hook;
pub(crate) mod trust_change;
mod unmapped_code;
mod url_dependency;

use shipdiff_archive::Ecosystem;

use super::{context::Context, evidence::findings, finding::Finding};

type Check = fn(&Context) -> Vec<Finding>;

macro_rules! checks {
    ($($rule:ident),* $(,)?) => {
        &[$(|context| findings(&$rule::check(context), context)),*]
    };
}

const EVERYWHERE: &[Check] = checks![
    new_capability,
    unmapped_code,
    hidden_code,
    source_mismatch,
    obfuscated_code,
    hidden_target,
    payload_run,
    secret_sent,
    new_effect,
    new_host,
    archive_ambiguity,
    trust_change,
    url_dependency,
    new_dependency,
    new_binary,
    entry_point,
    not_analysed,
    secret_shipped,
];
const NPM: &[Check] = checks![install_script, manifest_mismatch];
const PYTHON: &[Check] = checks![startup_hook, build_script, record_mismatch];

pub(super) fn of(ecosystem: Ecosystem) -> Vec<Check> {
    let own = match ecosystem {
        Ecosystem::Npm => NPM,
        Ecosystem::Pypi => PYTHON,
    };
    [EVERYWHERE, own].concat()
}

/// `a, b and 3 more`.
fn first_of(names: &[impl std::borrow::Borrow<str>], most: usize) -> String {
    let (named, rest) = names.split_at(names.len().min(most));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    format!("{}{more}", named.join(", "))
}
