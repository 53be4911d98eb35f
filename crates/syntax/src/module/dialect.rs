//! The languages that are parsed, and what runs them.

use serde::{Deserialize, Serialize};

use crate::language::is_declarations;
use shipdiff_archive::File;
use shipdiff_diff::extension;
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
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

/// What runs a file decides its language, whatever it is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Loader {
    Node,
    Python,
    Shell,
}

impl Loader {
    pub const ALL: [Self; 3] = [Self::Node, Self::Python, Self::Shell];

    pub fn of_command(command: &str) -> Option<Self> {
        let name = command.bytes().rposition(|byte| byte == b'/').map_or(command, |slash| &command[slash + 1..]);
        Some(match name {
            "node" | "nodejs" | "bun" => Self::Node,
            "python" | "python3" => Self::Python,
            "sh" | "bash" | "dash" | "zsh" | "source" => Self::Shell,
            _ => return None,
        })
    }
}
