//! Compares the gzip, zip and tar files inside a package by what they hold.
//!
//! No parser vouches for the text inside, so none of its edits folds, and none explains an edit elsewhere.

mod compare;
pub(crate) mod limits;
pub(crate) mod show;
