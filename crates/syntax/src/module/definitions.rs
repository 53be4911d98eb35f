//! A Python module's top-level functions and classes.

use std::ops::Range;

#[derive(Default)]
pub struct Definitions {
    /// Unset if code can get at the module's names without spelling them. Nothing else is of use then.
    pub is_complete: bool,
    /// Every top-level statement, in order.
    pub statements: Vec<TopLevel>,
}

pub struct TopLevel {
    pub bytes: Range<usize>,
    /// The name of a function or class that has its lines to itself, is bound once, and runs nothing when it is made.
    pub definition: Option<String>,
}
