//! Compares a release with its repository.
//!
//! An [`Alignment`] gives each shipped file a status, and makes the release's *counterpart*: the package as it would be
//! had it been packed from the repository. The counterpart against the release is then an ordinary comparison.
//!
//! ```text
//! repository                 counterpart        release
//! packages/a/lib/x.js   ──►  lib/x.js           lib/x.js      same, or differs
//! packages/a/src/y.ts        dist/y.js    ◄──   dist/y.js     built: copied, so it is not in the diff
//!                                               lib/z.js      absent: shown as added
//! ```

pub(crate) mod addition;
pub(crate) mod alignment;
mod builds;
mod layout;
mod manifests;
mod maps;
mod packing;
mod python;
mod search;
pub(crate) mod shadows;
pub(crate) mod spelling;
mod tree;
pub(crate) mod verdict;

pub use self::{
    alignment::Alignment,
    verdict::{Shipped, SourceFile, SourceStatus},
};
