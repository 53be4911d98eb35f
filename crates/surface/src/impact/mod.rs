//! Which of a project's uses of a package a new release breaks.
//!
//! Each route is followed through both releases at once. A use breaks only if it works in the old one and not in the new,
//! so what is misunderstood on both sides raises nothing.

mod binding;
mod calls;
mod follow;
mod modules;
mod options;
mod verdict;

use shipdiff_analysis::release::Release;
use shipdiff_archive::Ecosystem;
use shipdiff_usage::Route;

pub use self::verdict::{Checked, Gap, UseChange, Verdict};

pub fn check<'a>(old: &Release<'a>, new: &Release<'a>, routes: &[Route]) -> Checked {
    match new.ecosystem {
        Ecosystem::Npm => modules::scripts(old, new, routes),
        Ecosystem::Pypi => modules::python(old, new, routes),
    }
}
