//! Compares the APIs of two releases.

mod listing;
pub(crate) mod npm;
mod package;
pub(crate) mod python;
pub(crate) mod removal;
pub(crate) mod signatures;
pub(crate) mod successor;
pub(crate) mod symbols;
mod walk;

use shipdiff_analysis::release::Release;
use shipdiff_archive::Ecosystem;

use self::listing::Listing;
use crate::report::ApiChanges;

/// `asked` may name modules that count only on request: the deep paths of an npm package.
pub fn compare<'a>(old: &Release<'a>, new: &Release<'a>, asked: &[String]) -> ApiChanges {
    let mut listing = Listing::default();
    package::compare(old, new, &mut listing);
    match new.ecosystem {
        Ecosystem::Npm => npm::compare(old, new, asked, &mut listing),
        Ecosystem::Pypi => python::compare(old, new, &mut listing),
    }
    listing.finish(old.version, new.version)
}
