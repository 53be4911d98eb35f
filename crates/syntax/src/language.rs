//! What a file's name says of its language.

use shipdiff_diff::extension;

/// Whether `path` names a file of TypeScript declarations.
pub fn is_declarations(path: &str) -> bool {
    [".d.ts", ".d.mts", ".d.cts"].iter().any(|ending| path.ends_with(ending))
}

/// Whether a file of this name, without an extension, is usually a document.
pub fn is_document_name(name: &str) -> bool {
    ["README", "LICEN", "CHANGE", "AUTHORS", "NOTICE", "METADATA", "PKG-INFO"]
        .iter()
        .any(|start| name.starts_with(start))
}

/// The number, from one, of the line that holds the byte at `offset`.
pub fn line_at(text: &[u8], offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text[..offset.min(text.len())]).count() + 1
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    /// JavaScript or TypeScript.
    Script,
    Json,
    Css,
    Python,
    /// Shell, YAML, TOML and the like, with `#` comments.
    Config,
    Markup,
    Prose,
    Unknown,
}

impl Language {
    pub fn of(path: &str) -> Self {
        let name = path.rsplit('/').next().unwrap_or_default();
        match extension(path).to_ascii_lowercase().as_str() {
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => Self::Script,
            "json" | "jsonc" | "webmanifest" => Self::Json,
            "css" | "scss" | "less" => Self::Css,
            "py" | "pyi" | "pyw" | "pth" => Self::Python,
            "sh" | "bash" | "yml" | "yaml" | "toml" | "cfg" | "ini" | "gyp" => Self::Config,
            "html" | "htm" | "svg" | "xml" => Self::Markup,
            "txt" if name.contains("require") || name == "entry_points.txt" => Self::Config,
            "md" | "markdown" | "mdx" | "rst" | "txt" | "adoc" => Self::Prose,
            "" if is_document_name(name) => Self::Prose,
            _ => Self::Unknown,
        }
    }
}
