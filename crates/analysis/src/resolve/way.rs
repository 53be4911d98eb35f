//! The ways in which code asks for a module.

use serde::{Deserialize, Serialize};
use shipdiff_syntax::module::Loader;

/// `exports` and `imports` can give another file to `require` than to `import`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Way {
    Require,
    Import,
    Python,
}

impl Way {
    /// For an import of which only the language is known.
    pub fn all_of(loader: Loader, specifier: &str) -> &'static [Self] {
        match loader {
            Loader::Python => &[Self::Python],
            _ if is_relative(specifier) => &[Self::Require],
            _ => &[Self::Require, Self::Import],
        }
    }
}

/// Whether a specifier is a path from its own file's folder, and not a package's name.
pub fn is_relative(specifier: &str) -> bool {
    matches!(specifier.split('/').next(), Some("." | ".."))
}
