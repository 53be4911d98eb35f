//! How much of a review is wanted.

/// Which files get their best views and their folds.
#[derive(Clone, Copy, PartialEq)]
pub enum Coverage {
    All,
    /// A file that is set aside whatever changed in it gets only its raw view. It could explain no code, so nothing else differs.
    Code,
}
