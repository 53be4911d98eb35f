//! A script with a placeholder for each local name, from which it can be printed with other names.

use std::ops::Range;

use super::tokens::Tokens;
/// Stands for a local name. It cannot occur in UTF-8.
pub const PLACEHOLDER: u8 = 0xff;

#[derive(Clone, Default)]
pub struct Skeleton {
    pub masked: bytes::Bytes,
    /// The symbol of each placeholder, in order.
    pub occurrences: Vec<u32>,
    /// Every name that the script declares or uses, globals included.
    pub symbols: Vec<Symbol>,
    pub events: Vec<Event>,
    /// Where in the source each printed line starts.
    pub line_offsets: Vec<u32>,
    /// Where in `masked` its literals and comments are.
    pub tokens: Tokens,
    pub layout: Layout,
    /// The occurrences that stand beside a property's, an import's or an export's name.
    pub keyed: Vec<(u32, Shorthand)>,
    /// Where in `masked` the quotes are of each string that would mean the same in any.
    pub quotes: Vec<u32>,
    /// Its top-level statements, if its lines are as written.
    pub units: Vec<Unit>,
}

#[derive(Clone, Default)]
pub struct Symbol {
    pub name: String,
    /// Zero for a global, which no scope of the script declares.
    pub scope: u32,
    /// Whether other code can depend on its name, which is then printed as it is.
    pub is_pinned: bool,
    /// The index of the occurrence that declares it.
    pub declaration: Option<u32>,
    /// If a bundler named it after the hashed file that it is given, that file's name without the hash.
    pub chunk: Option<String>,
}

impl Symbol {
    /// The part of its name that a bundler does not make up anew.
    pub fn stem(&self) -> &str {
        self.chunk.as_deref().unwrap_or_else(|| without_suffix(&self.name))
    }
}

/// A step of a walk through the script, enough to tell which names would capture which.
#[derive(Clone, Copy)]
pub enum Event {
    Enter(u32),
    Leave,
    Use(u32),
}

/// How a skeleton's lines are broken.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Layout {
    #[default]
    Reprinted,
    AsWritten,
}

#[derive(Clone, Copy)]
pub enum Shorthand {
    Property,
    Import,
    Export,
}

impl Shorthand {
    /// What goes before and after the local name to write it out in full.
    pub fn long_form(self, name: &str) -> (String, String) {
        match self {
            Self::Property => (format!("{name}: "), String::new()),
            Self::Import => (format!("{name} as "), String::new()),
            Self::Export => (String::new(), format!(" as {name}")),
        }
    }
}

/// A top-level statement.
#[derive(Clone)]
pub struct Unit {
    /// With the comments before it.
    pub lines: Range<usize>,
    /// The line, from one, on which the statement itself starts.
    pub line: usize,
    /// The one name that it declares.
    pub symbol: Option<u32>,
    /// The module that it imports or exports from. Such a statement can be moved, but that is a change.
    pub source: Option<String>,
    pub is_movable: bool,
}

/// The name before a bundler told it from its namesakes: `a` for `a$1`, for `a$wH` and for `a2`.
pub fn without_suffix(name: &str) -> &str {
    // The suffix may have a `$` of its own.
    let mut marks = name.match_indices('$').map(|(at, _)| at);
    match marks.find(|at| *at > 0 && (2..=4).contains(&(name.len() - at))) {
        Some(at) => &name[..at],
        None => name.trim_end_matches(|c: char| c.is_ascii_digit()),
    }
}
