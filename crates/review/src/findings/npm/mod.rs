//! The rules about what npm does with a package.

mod install_script;
mod manifest_mismatch;
mod shrinkwrap;

use super::Check;

pub(super) const CHECKS: [Check; 3] = [install_script::check, manifest_mismatch::check, shrinkwrap::check];
