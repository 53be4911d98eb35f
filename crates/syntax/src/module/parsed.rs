//! What one parse gives.

use std::sync::Arc;

use super::{
    obfuscation::{Obfuscation, Sighting},
    skeleton::{Layout, Skeleton},
    tokens::Tokens,
};
use crate::flow::lowered::Flow;

/// What is known of every script or Python module.
#[derive(Default)]
pub struct Module {
    /// It is empty for declarations.
    pub flow: Flow,
    /// `None` if the parser cannot vouch for them.
    pub tokens: Option<Arc<Tokens>>,
    pub obfuscation: Vec<Sighting<Obfuscation>>,
    pub shape: Shape,
    /// Whether it was parsed as TypeScript, which a script is if nothing else fits.
    pub is_typescript: bool,
    /// Where the first of Python 2's `exec` statements stands, which are no calls in its flow.
    pub exec_statement: Option<usize>,
}

/// The most that any statement of a file does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    /// It declares types, and perhaps imports others.
    Declarations,
    /// It gives names to literals, or exports them.
    Literal,
    #[default]
    Code,
}

/// The facts that cost more than the parse itself, and so are given only on request.
#[derive(Clone, Copy, Default)]
pub struct Detail {
    pub skeleton: Option<Layout>,
    pub with_words: bool,
}

/// A module, with the details that were asked for. Asking for one never changes another.
#[derive(Default)]
pub struct Parsed {
    pub module: Module,
    pub skeleton: Option<Skeleton>,
    /// The first place of each word that a script uses as a global, as a property or in a string.
    pub words: Option<Vec<Sighting<String>>>,
}
