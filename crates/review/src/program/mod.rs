//! What one parse tells of a piece of code, in terms that JavaScript and Python share.

pub(crate) mod behaviour;
pub(crate) mod definitions;
pub(crate) mod references;
pub(crate) mod tokens;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shipdiff_archive::File;
use shipdiff_diff::extension;

use self::{
    behaviour::{Behaviour, Sighting},
    references::{Loader, Reference},
    tokens::Tokens,
};
use crate::{flow::Flow, script::Skeleton, syntax::is_declarations};

/// The facts of one script or module. It is opaque outside this crate, and crosses from a worker to its parent.
#[derive(Default, Serialize, Deserialize)]
pub struct Program {
    pub(crate) behaviour: Behaviour,
    /// It is empty for declarations.
    pub(crate) flow: Flow,
    /// `None` if the parser cannot vouch for them.
    pub(crate) tokens: Option<Arc<Tokens>>,
    /// In order.
    pub(crate) references: Vec<Reference>,
    /// The first place of each word that it uses as a global, as a property or in a string.
    pub(crate) words: Option<Vec<Sighting<String>>>,
    pub(crate) skeleton: Option<Arc<Skeleton>>,
    pub(crate) shape: Shape,
    pub(crate) definitions: Option<Arc<definitions::Definitions>>,
    /// Whether it was parsed as TypeScript, which a script is if nothing else fits.
    pub(crate) is_typescript: bool,
}

/// The most that any statement of a file does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Shape {
    /// It declares types, and perhaps imports others.
    Declarations,
    /// It gives names to literals, or exports them.
    Literal,
    #[default]
    Code,
}

impl Program {
    pub(crate) fn has(&self, detail: Detail) -> bool {
        detail.skeleton.is_none_or(|layout| self.skeleton(layout).is_some())
            && (!detail.with_words || self.words.is_some())
            && (!detail.with_definitions || self.definitions.is_some())
    }

    pub(crate) fn skeleton(&self, layout: Layout) -> Option<Arc<Skeleton>> {
        self.skeleton.clone().filter(|skeleton| skeleton.layout == layout)
    }
}

/// The facts that cost more than the parse itself, and so are given only on request.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Detail {
    pub skeleton: Option<Layout>,
    pub with_words: bool,
    pub with_definitions: bool,
}

/// How a skeleton's lines are broken.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Layout {
    #[default]
    Reprinted,
    AsWritten,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Dialect {
    /// A classic script or a module of either kind.
    JavaScript,
    CommonJs,
    Module,
    TypeScript,
    Tsx,
    Declarations,
    Python,
    PythonStub,
}

impl Dialect {
    /// What the file's name or shebang says that it is.
    pub fn of(file: &File) -> Option<Self> {
        let shebang = file.contents.strip_prefix(b"#!").and_then(|rest| rest.split(|byte| *byte == b'\n').next());
        let runs_with = |name: &str| shebang.is_some_and(|line| memchr::memmem::find(line, name.as_bytes()).is_some());
        Some(match extension(&file.path).to_ascii_lowercase().as_str() {
            _ if is_declarations(&file.path) && shebang.is_none() => Self::Declarations,
            "js" | "jsx" => Self::JavaScript,
            "cjs" => Self::CommonJs,
            "mjs" => Self::Module,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "py" | "pyw" => Self::Python,
            _ if runs_with("node") => Self::JavaScript,
            _ if runs_with("python") => Self::Python,
            "pyi" => Self::PythonStub,
            _ => return None,
        })
    }

    pub fn loader(self) -> Loader {
        if self.is_python() { Loader::Python } else { Loader::Node }
    }

    pub fn is_python(self) -> bool {
        matches!(self, Self::Python | Self::PythonStub)
    }

    pub fn is_declarations(self) -> bool {
        matches!(self, Self::Declarations | Self::PythonStub)
    }
}
