//! The rules about what pip and Python do with a package.

mod build_script;
mod record_mismatch;
mod startup_hook;

use super::Check;

pub(super) const CHECKS: [Check; 3] = [startup_hook::check, build_script::check, record_mismatch::check];
